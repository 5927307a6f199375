// The certificate authority of one run. Its key cannot be exported, and ends with this process.

import "reflect-metadata";
import { KeyObject, type webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";
import { LRUCache } from "lru-cache";

export interface Authority {
  /** In PEM. */
  readonly certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

export async function createAuthority(): Promise<Authority> {
  const newKeys = (extractable: boolean): Promise<webcrypto.CryptoKeyPair> =>
    crypto.subtle.generateKey(ALGORITHM, extractable, ["sign", "verify"]);
  const [own, server] = await Promise.all([newKeys(false), newKeys(true)]);
  const key = KeyObject.from(server.privateKey).export({ type: "pkcs8", format: "pem" });
  const issuer = "CN=loop-bench seal";

  // Python refuses a certificate that lacks the identifiers of the keys.
  async function issue(
    subject: string,
    publicKey: webcrypto.CryptoKey,
    extensions: x509.Extension[],
  ): Promise<string> {
    const issued = await x509.X509CertificateGenerator.create({
      subject,
      issuer,
      publicKey,
      signingKey: own.privateKey,
      signingAlgorithm: ALGORITHM,
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + 30 * DAY_MS),
      extensions: [
        ...extensions,
        await x509.SubjectKeyIdentifierExtension.create(publicKey),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return `${issued.toString("pem")}\n`;
  }

  async function newContext(host: string): Promise<SecureContext> {
    const cert = await issue("CN=sealed host", server.publicKey, [
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    ]);
    return createSecureContext({ key, cert });
  }

  const contexts = new LRUCache<string, Promise<SecureContext>>({
    max: 100,
    memoMethod: newContext,
  });
  return {
    certificate: await issue(issuer, own.publicKey, [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ]),
    contextFor: (host) => contexts.memo(host),
  };
}
