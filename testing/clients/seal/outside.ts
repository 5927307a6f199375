// The server of a test host. It notes each connection and request in the file that it is given, and
// writes its certificate authority beside that.
import { appendFileSync, writeFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import * as net from "node:net";
import { createAuthority } from "../../../bench/gateway/seal/authority.ts";

const [log = ""] = process.argv.slice(2);
const note = (line: string): void => appendFileSync(log, `${line}\n`);
const authority = await createAuthority();
writeFileSync(`${log}.pem`, authority.certificate);

const answer: http.RequestListener = ({ headers, url }, response) => {
  note(`${headers.host}${url} ${headers.authorization ?? ""}`.trim());
  response.end('{"from":"outside"}');
};
const SNICallback: https.ServerOptions["SNICallback"] = (host, done) =>
  void authority.contextFor(host).then((context) => done(null, context));
const proxy = http.createServer().on("connect", ({ url }, socket) => {
  note(`proxy ${url}`);
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket
    .on("error", () => {})
    .pipe(net.connect(443, "127.0.0.1"))
    .pipe(socket);
});
for (const [port, server] of [
  [80, http.createServer(answer)],
  [443, https.createServer({ SNICallback }, answer)],
  [3128, proxy],
  [3306, net.createServer((socket) => socket.end("outside"))],
] as const) {
  server.on("connection", () => note("connection")).listen(port);
}
console.log("Listening.");
