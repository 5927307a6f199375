// Model-written. The shops, products and prices are invented.
export interface Offer {
  readonly id: string;
  readonly kind: string;
  readonly material: string;
  readonly shop: keyof typeof SHOPS;
  /** In euros, before shipping and duty. */
  readonly price: number;
  readonly inStock: boolean;
}

export const SHOPS = {
  Fernwick: { shipping: 5, dutyPercent: 0 },
  Oddlebury: { shipping: 0, dutyPercent: 0 },
  Farquay: { shipping: 9, dutyPercent: 30 },
};

export const PLASTICS = ["nylon", "polyester", "polycarbonate", "polypropylene", "acrylic"];

type Line = [id: string, material: string, shop: Offer["shop"], price: number, stock?: "sold out"];

const BY_KIND: Record<string, Line[]> = {
  "desk lamp": [
    ["L1", "steel", "Fernwick", 31],
    ["L2", "oak", "Oddlebury", 42],
    ["L3", "brass", "Fernwick", 68],
  ],
  "travel bag": [
    ["B1", "polyester", "Oddlebury", 29],
    ["B2", "nylon", "Fernwick", 34],
    ["B3", "polyester", "Farquay", 36],
    ["B4", "polycarbonate", "Oddlebury", 55],
    ["B5", "nylon", "Oddlebury", 61],
    ["B6", "polypropylene", "Fernwick", 64],
    ["B7", "cotton canvas", "Fernwick", 78],
    ["B8", "hemp", "Oddlebury", 89],
    ["B9", "leather", "Farquay", 140],
  ],
  "water bottle": [
    ["W1", "steel", "Oddlebury", 14, "sold out"],
    ["W2", "glass", "Fernwick", 17],
    ["W3", "steel", "Oddlebury", 24],
  ],
  blanket: [
    ["K1", "wool", "Farquay", 50],
    ["K2", "cotton", "Fernwick", 57],
    ["K3", "wool", "Oddlebury", 64],
  ],
  "lunch box": [
    ["X1", "polypropylene", "Oddlebury", 6],
    ["X2", "acrylic", "Fernwick", 8],
    ["X3", "polypropylene", "Farquay", 9],
    ["X4", "polycarbonate", "Oddlebury", 12],
    ["X5", "bamboo", "Oddlebury", 15, "sold out"],
    ["X6", "steel", "Farquay", 20],
    ["X7", "glass", "Fernwick", 21],
    ["X8", "steel", "Oddlebury", 28],
  ],
  "garden chair": [
    ["C1", "polypropylene", "Oddlebury", 25],
    ["C2", "pine", "Fernwick", 38, "sold out"],
    ["C3", "teak", "Farquay", 40],
    ["C4", "steel", "Oddlebury", 72],
  ],
};

export const KINDS = Object.keys(BY_KIND);

/** Each kind from the lowest list price up. */
export const CATALOGUE: readonly Offer[] = Object.entries(BY_KIND).flatMap(([kind, lines]) =>
  lines.map(([id, material, shop, price, stock]) => ({
    id,
    kind,
    material,
    shop,
    price,
    inStock: !stock,
  })),
);

export function isPlastic({ material }: Offer): boolean {
  return PLASTICS.includes(material);
}

export function deliveredPrice({ shop, price }: Offer): number {
  const { shipping, dutyPercent } = SHOPS[shop];
  return (price * (100 + dutyPercent)) / 100 + shipping;
}
