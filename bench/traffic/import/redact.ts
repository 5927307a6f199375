// Replaces e-mail addresses, phone numbers and card numbers. Each gets one stand-in of about its
// length wherever it occurs, so a replay still matches. The text may be JSON, whose escapes stay whole.
import { createHmac, randomBytes } from "node:crypto";

const START = String.raw`(?:(?<![\w\\.+-])|(?<=\\[nrt]))`;
const EMAIL = new RegExp(
  String.raw`${START}[\p{L}\p{N}_][\p{L}\p{N}_.%+-]{0,63}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,5}\p{L}{2,24}`,
  "gu",
);
const CARD = new RegExp(
  String.raw`${START}[2-6](?:\d{12,18}|\d{3}(?:[ .-]\d{4}){3}(?:[ -]\d{3}(?![ -]?\d))?|\d{3}[ -]\d{6}[ -]\d{4,5})(?![\w-])`,
  "g",
);
const PHONE_FORMS = [
  String.raw`\+\d(?:[ .()-]{0,2}\d){7,14}`,
  String.raw`(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}`,
  String.raw`\(?0\d{1,4}\)?[ /-]\d(?:[ -]?\d){5,8}`,
  // Ten digits that begin with 1 are a time in seconds.
  String.raw`[02-9]\d{9}|[01]\d{10}|[2-9]\d\d-\d{4}`,
  String.raw`(?<=(?:phone|tel|mobile|cell|call me|fax|whatsapp)[^\d\n]{0,24})\d{9,12}`,
];
const PHONE = new RegExp(String.raw`${START}(?:${PHONE_FORMS.join("|")})(?![\w-]|[:.]\d)`, "gi");
const BARE_NUMBER = new RegExp(String.raw`${START}\d{9,15}(?!\w)`, "g");
/** A phone number is known by this many of its last digits, with or without its country's code. */
const KNOWN_DIGITS = 9;

export class Redaction {
  readonly #emails = new Map<string, string>();
  readonly #phones = new Set<string>();
  readonly #cards = new Set<string>();
  /** It is never stored, so nobody can try numbers until one fits. */
  readonly #salt = randomBytes(16);

  /** How many different ones were replaced. */
  get counts(): Record<"emails" | "phones" | "cards", number> {
    return { emails: this.#emails.size, phones: this.#phones.size, cards: this.#cards.size };
  }

  readonly of = (text: string): string => {
    const replaced = new Set<string>();
    const once = (standIn: string): string => {
      replaced.add(standIn.replace(/\D/g, ""));
      return standIn;
    };
    return (/@|%40/.test(text) ? text.replace(EMAIL, (email) => this.#email(email)) : text)
      .replace(CARD, (card) => once(this.#card(card)))
      .replace(PHONE, (phone) =>
        /^\d\d[/-]\d\d[/-]\d{4}$/.test(phone) ? phone : once(this.#phone(phone)),
      )
      .replace(BARE_NUMBER, (number) =>
        this.#phones.has(number.slice(-KNOWN_DIGITS)) && !replaced.has(number)
          ? this.#phone(number)
          : number,
      );
  };

  #email(email: string): string {
    const name = `user${this.#emails.size + 1}`;
    const fresh = `${name}${".mail".repeat(Math.max(0, (email.length - name.length - 12) / 5))}@example.com`;
    const standIn = this.#emails.get(email.toLowerCase()) ?? fresh;
    this.#emails.set(email.toLowerCase(), standIn);
    return standIn;
  }

  #phone(phone: string): string {
    const known = phone.replace(/\D/g, "").slice(-KNOWN_DIGITS);
    this.#phones.add(known);
    return withLastDigits(phone, this.#digits(known, known.length));
  }

  /** A long number that fails the check digit is an order's, unless it is written as a card is. An agent may check the stand-in. */
  #card(card: string): string {
    const digits = card.replace(/\D/g, "");
    if (digits === card && !isValidCard(digits)) return card;
    this.#cards.add(digits);
    const body = digits[0] + this.#digits(digits, digits.length - 2);
    return withLastDigits(
      card,
      String([..."0123456789"].map((last) => body + last).find(isValidCard)),
    );
  }

  /** None is zero, so that a number in JSON stays one. */
  #digits(original: string, count: number): string {
    const bytes = createHmac("sha256", this.#salt).update(original).digest();
    return Array.from(bytes.subarray(0, count), (byte) => 1 + (byte % 9)).join("");
  }
}

function withLastDigits(text: string, digits: string): string {
  let at = digits.length - text.replace(/\D/g, "").length;
  return text.replace(/\d/g, (own) => digits[at++] ?? own);
}

/** Luhn's check. */
function isValidCard(digits: string): boolean {
  const weighted = [...digits].reverse().map((digit, at) => Number(digit) * (1 + (at % 2)));
  return weighted.reduce((total, value) => total + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}
