import { describe, expect, it } from "vitest";
import { InputError } from "../../input-error.ts";
import { splitCommandLine } from "./command-line.ts";
import { redact, resolveTarget } from "./target.ts";

const env = {
  BAILIAN_API_KEY: "sk-bailian-0001",
  MCP_API_KEY: "mcp-key-0002",
  LLM_API_KEY: "sk-model-0003",
};
const bailianUrl = (service: string) => `https://dashscope.aliyuncs.com/api/v1/mcps/${service}/mcp`;

describe("the target of --mcp", () => {
  it.each([
    ["bailian", bailianUrl("EnhancedSearch")],
    ["bailian:WebSearch", bailianUrl("WebSearch")],
    [bailianUrl("Other"), bailianUrl("Other")],
    ["https://DashScope.aliyuncs.com:443/x", "https://dashscope.aliyuncs.com/x"],
    ["https://dashscope.aliyuncs.com./x", "https://dashscope.aliyuncs.com./x"],
  ])("gives %s Bailian's key", (target, url) => {
    expect(resolveTarget(target, env)).toMatchObject({ url, key: env.BAILIAN_API_KEY });
  });

  it.each([
    "https://mcp.example/dashscope.aliyuncs.com",
    "https://dashscope.aliyuncs.com.example/mcp",
    "http://127.0.0.1:3000/mcp",
  ])("gives %s MCP_API_KEY or nothing", (target) => {
    expect(resolveTarget(target, env)).toMatchObject({ key: env.MCP_API_KEY, bailian: false });
    expect(resolveTarget(target, { ...env, MCP_API_KEY: " " })).toMatchObject({ key: undefined });
  });

  it.each([
    [undefined, /need BAILIAN_API_KEY/],
    ["", /need BAILIAN_API_KEY/],
    [" sk-sp-0004", /BAILIAN_API_KEY is a Token Plan key/],
    ["sk-0004\nmore", /BAILIAN_API_KEY holds/],
  ])("refuses Bailian with the key %j, and takes no other in its place", (key, message) => {
    for (const target of ["bailian", bailianUrl("WebSearch")]) {
      const resolve = () => resolveTarget(target, { ...env, BAILIAN_API_KEY: key });
      expect(resolve).toThrow(InputError);
      expect(resolve).toThrow(message);
      expect(resolve).not.toThrow("0004");
    }
  });

  it.each([
    ["", /names no server/],
    ["localhost:3000/mcp", /names no server/],
    ["ftp://mcp.example", /names no server/],
    ["bailian:websearch", /bailian:WebSearch/],
    ["http://dashscope.aliyuncs.com/mcp", /https:/],
    ["https://dashscope.aliyuncs.com:8443/mcp", /port/],
    ["https://me:password@mcp.example", /MCP_API_KEY/],
    ["stdio: ", /no command/],
    ["stdio:node 'server.js", /open quote/],
  ])("refuses %j", (target, message) => {
    expect(() => resolveTarget(target, env)).toThrow(InputError);
    expect(() => resolveTarget(target, env)).toThrow(message);
  });

  it("hides every key, one in the URL too, and leaves stand-ins alone", () => {
    const url = "https://mcp.example/mcp?apiKey=in-the-url&profile=research";
    const target = resolveTarget(url, { ...env, OTHER_API_KEY: "none" });
    expect(target.label).toBe("https://mcp.example/mcp");
    expect(redact(`${Object.values(env).join(" ")} in-the-url research none`, target)).toBe(
      "[key] [key] [key] [key] research none",
    );
  });
});

it.each([
  ["  node   a.js ", ["node", "a.js"]],
  [`node "my server.js" --name='a "b"' ""`, ["node", "my server.js", '--name=a "b"', ""]],
  [String.raw`a\ b "c \"d\"" C:\bin\x.exe`, ["a b", 'c "d"', String.raw`C:\bin\x.exe`]],
  [String.raw`\\host\x.exe "C:\a b\\"`, [String.raw`\\host\x.exe`, "C:\\a b\\"]],
  ["echo $HOME; * | x", ["echo", "$HOME;", "*", "|", "x"]],
])("splits the command line %s", (line, words) => {
  expect(splitCommandLine(line)).toEqual(words);
});
