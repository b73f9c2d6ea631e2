import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '@troupe/shared/errors/operator-error';
import { messageOf } from '@troupe/shared/errors/thrown';

const tokenFile = (stateDir: string): string => join(stateDir, 'admin-token');

export function readToken(stateDir: string): string | undefined {
  try {
    return readFileSync(tokenFile(stateDir), 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}

/** The token stays the same across restarts, so that clients keep working. */
export function readOrGenerateToken(stateDir: string): string {
  const token = readToken(stateDir) ?? randomBytes(24).toString('hex');
  try {
    mkdirSync(stateDir, { recursive: true });
    if (token !== readToken(stateDir))
      writeFileSync(tokenFile(stateDir), `${token}\n`, { mode: 0o600 });
    return token;
  } catch (error) {
    throw new OperatorError(
      `Cannot save the admin token: ${messageOf(error)}. Pass --token, or another --state-dir.`,
    );
  }
}
