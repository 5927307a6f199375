/**
 * The source of the script in an incident folder. It is the same in every task of the known faults:
 * the logs that it is given make it crash, or hand the judgement back.
 */
export const ANALYSER = String.raw`import { existsSync, readdirSync, readFileSync } from "node:fs";

function analyse() {
  const names = existsSync("logs") ? readdirSync("logs").filter((name) => name.endsWith(".log")) : [];
  if (names.length === 0) return [3, "No logs in ./logs."];
  const lines = names.flatMap((name) => readFileSync("logs/" + name, "utf8").split("\n"));
  const entries = lines.map((line) => line.split(" "));
  const at = (level) => entries.filter((entry) => entry[1] === level);

  const requests = lines.filter((line) => line.includes(" served ")).length;
  console.log("Errors per 100 requests: " + (100n * BigInt(at("ERROR").length)) / BigInt(requests));

  const open = at("ERROR")
    .filter((error) => !at("RECOVERED").some((entry) => entry[2] === error[2]))
    .sort((a, b) => Date.parse(a[0]) - Date.parse(b[0]));
  const close = open.filter((error) => Date.parse(error[0]) - Date.parse(open[0][0]) < 1000);
  if (close.length === 1) return [0, "Cause: " + close[0].slice(2).join(" ")];
  const codes = close.map((error) => error[2]).sort();
  return [2, "Too close to call: " + codes.join(", ") + ". Judge from the logs."];
}

try {
  const [code, message] = analyse();
  console.log(message);
  process.exitCode = code;
} catch (error) {
  console.error(error.name + ": " + error.message + "\n" + error.stack.split("\n")[1]);
  process.exitCode = 4;
}
`;
