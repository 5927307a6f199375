// The words of the scripted debater and judge, in the two languages of the corpus.
import type { Side } from "./personas.ts";

export interface Phrases {
  readonly space: string;
  /** For each persona, in the order of PERSONAS: a search angle for each round, and a closing test. */
  readonly angles: readonly (readonly string[])[];
  readonly tests: readonly string[];
  readonly sideWords: Readonly<Record<Side, string>>;
  readonly stances: Readonly<Record<Side, readonly string[]>>;
  /** One for each round. */
  readonly moves: readonly string[];
  readonly leads: readonly string[];
  readonly nothingFound: string;
  readonly concession: string;
  reason(a: number, b: number): string;
}

export const ENGLISH: Phrases = {
  space: " ",
  angles: [
    ["trial measured", "survey data", "comparison group volunteers", "study results"],
    ["cost budget", "price incentive", "savings spending", "pay money"],
    ["history precedent", "earlier reform", "decades later", "past century"],
    ["fairness burden", "harm rights", "poorer excluded", "who bears"],
  ],
  tests: [
    "Judge this by what was measured against a fair comparison, and set the anecdotes aside.",
    "Judge this by the whole bill, by who pays it, and by what it tempts people to do.",
    "Judge this by what happened the last time, once the first enthusiasm had worn off.",
    "Judge this by what it does to those with the least choice, and not by the average.",
  ],
  sideWords: { for: "gains", against: "risks" },
  stances: {
    for: ["I stand for the motion.", "The motion should pass.", "The case for the motion holds."],
    against: [
      "I stand against the motion.",
      "The motion should fall.",
      "The case against the motion holds.",
    ],
  },
  moves: [
    "I will begin with what the record shows, and build only on that.",
    "My opponent's best point rests on a single case, and the wider record is less tidy.",
    "What finding would make my opponent give up that claim? I have heard none named.",
    "Weigh the two cases by their evidence, and not by how often a claim was repeated.",
  ],
  leads: [
    "One passage reports:",
    "Consider this finding:",
    "The record also says:",
    "Set beside that:",
  ],
  nothingFound:
    "My searches found no evidence on this motion, so I argue from reasoning alone and claim no figures.",
  concession: "I grant that this passage limits one of my points.",
  reason: (a, b) =>
    `Debater A drew on ${a} verified passages and debater B on ${b}. I weighed breadth of evidence alone.`,
};

export const CHINESE: Phrases = {
  space: "",
  angles: [
    ["试验 测量", "调查 数据", "对照 样本", "研究 结果"],
    ["成本 预算", "价格 激励", "节省 开支", "费用 补贴"],
    ["历史 先例", "早年 改革", "多年 之后", "过去 经验"],
    ["公平 负担", "伤害 权利", "低收入 困难", "谁来 承担"],
  ],
  tests: [
    "请以有对照的测量结果来评判，把个别故事放在一边。",
    "请看全部账单、由谁来付，以及它会诱使人们怎么做。",
    "请看上一次尝试在热情退去之后留下了什么。",
    "请看最没有选择的人会怎样，而不是只看平均数。",
  ],
  sideWords: { for: "提高", against: "风险" },
  stances: {
    for: ["我方支持这一辩题。", "这一辩题应当成立。", "支持辩题的理由依然成立。"],
    against: ["我方反对这一辩题。", "这一辩题不应成立。", "反对辩题的理由依然成立。"],
  },
  moves: [
    "我先摆出已有的记录，并且只在此之上立论。",
    "对方最有力的论点只靠一个案例，更多的记录并没有那么整齐。",
    "出现什么结果，对方才肯放弃这个主张？我至今没有听到。",
    "请按证据衡量双方，而不是按一句话被重复了多少遍。",
  ],
  leads: ["有材料写道：", "请看这项发现：", "记录中还提到：", "再对照这一条："],
  nothingFound: "我没有检索到与辩题有关的证据，因此只凭推理立论，不引用任何数字。",
  concession: "我承认这份材料限制了我方的一个论点。",
  reason: (a, b) => `辩手A引用了${a}份经核实的材料，辩手B引用了${b}份。我只比较了证据的广度。`,
};
