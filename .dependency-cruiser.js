// The import rules. `npm run imports` holds the source to them.

/** A layer of bench/ imports only from those before it. Those in one entry do not import each other. */
const LAYERS = [
  ["core/"],
  ["traffic/", "local/"],
  ["gateway/"],
  ["(runner/|registry.ts)"],
  ["suites/"],
  ["report/"],
  ["gate/"],
  ["k6/"],
  ["study/", "demo/"],
  ["catalogue.ts"],
  ["cli/"],
];

const FRAMEWORK =
  "(^|node_modules/)(langchain|@langchain|@?openai|deepagents|ai|@ai-sdk|@strands-agents|@earendil-works)(/|$)";
/** These load no package, so a peer can use them with its own copy of LangChain. */
const LENT_TO_PEERS = "^loops/variants/(translation|model-fields).ts";

const forbid = (name, from, to) => ({ name, severity: "error", from, to });

const layerRules = LAYERS.flatMap((layer, at) =>
  layer.map((folder) => {
    const allowed = [folder, ...LAYERS.slice(0, at).flat()].map((path) => `^bench/${path}`);
    return forbid(
      "layers-run-one-way",
      { path: `^bench/${folder}` },
      { path: "^bench/", pathNot: allowed },
    );
  }),
);

export default {
  forbidden: [
    forbid("no-cycle", {}, { circular: true }),
    ...layerRules,
    forbid(
      "every-folder-has-a-layer",
      { path: "^bench/", pathNot: LAYERS.flat().map((path) => `^bench/${path}`) },
      {},
    ),
    forbid(
      "a-worker-runs-no-parent-code",
      { path: "^bench/runner/(worker|contestants)/" },
      { path: "^bench/runner/", pathNot: "^bench/runner/(worker|contestants|service)/" },
    ),
    forbid("source-imports-no-test-helper", {}, { path: "^testing/" }),
    forbid("shared-stands-alone", { path: "^shared/" }, { path: "^(loops|bench)/" }),
    forbid("a-loop-knows-no-bench", { path: "^loops/" }, { path: "^bench/" }),
    forbid(
      "only-its-loop-imports-a-framework",
      { pathNot: "^loops/(langgraph|stock|variants|peers)/" },
      { path: FRAMEWORK, pathNot: "^loops/peers/[^/]+/[^/]+$" },
    ),
    forbid(
      "only-a-variant-imports-another-loop",
      { path: "^loops/(handwritten|langgraph|conformance)/" },
      { path: "^loops/", pathNot: "^loops/$1/" },
    ),
    forbid("a-variant-imports-no-peer", { path: "^loops/variants/" }, { path: "^loops/peers/" }),
    forbid(
      "a-peer-keeps-to-its-folder",
      { path: "^loops/peers/([^/]+)/" },
      { path: "^loops/", pathNot: ["^loops/peers/($1/|[^/]+$)", LENT_TO_PEERS] },
    ),
    forbid(
      "loops-come-from-the-registry",
      { path: "^bench/", pathNot: "^bench/registry.ts" },
      { path: "^loops/" },
    ),
    forbid(
      "the-registry-is-lazy",
      { path: "^bench/registry.ts" },
      { path: "^loops/", dynamic: false },
    ),
    forbid(
      "only-the-simulator-loads-a-script",
      { pathNot: ["\\.script\\.ts$", "^bench/gateway/backends/scripts.ts"] },
      { path: "\\.script\\.ts$" },
    ),
  ],
  options: {
    parser: "swc",
    doNotFollow: { path: "node_modules" },
    exclude: { path: ["\\.test\\.ts$", "/fixtures/"] },
  },
};
