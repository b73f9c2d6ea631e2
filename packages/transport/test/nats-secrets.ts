import { nkeys } from 'nats';
import { succeed } from '../../../test/support/process.js';
import { TemporaryFolder } from '../../../test/support/project.js';

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

function jwt(issuer, subject, claims: object): string {
  const body = {
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { ...claims, version: 2 },
  };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(body)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

/** A server's configuration and its one user's credentials file, as `nsc` would make them. */
export function makeCredentials() {
  const [operator, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, wildcards: true };
  const block = (title: string, text: string) =>
    `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n`;
  return {
    config: `
      operator: "${jwt(operator, operator, { type: 'operator' })}"
      resolver: MEMORY
      resolver_preload: { ${account.getPublicKey()}: "${jwt(operator, account, { type: 'account', limits })}" }`,
    file:
      block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })) +
      block('USER NKEY SEED', Buffer.from(user.getSeed()).toString()),
  };
}

/** Self-signed, so it is its own authority. */
export async function makeCertificate(names = 'DNS:localhost,IP:127.0.0.1') {
  const folder = new TemporaryFolder();
  const [cert, key] = [folder.path('cert.pem'), folder.path('key.pem')];
  await succeed('openssl', [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '1', '-subj', '/CN=localhost'],
    ...['-addext', `subjectAltName=${names}`, '-out', cert, '-keyout', key],
  ]);
  return { cert, key };
}
