import { readFileSync } from 'node:fs';
import { TemporaryFolder, temporaryProject } from '../../support/index.js';

/** Every secret holds this, on each of its lines, so that one search finds any spelling of any. */
export const TELLTALE = 'S3CRET';

export const keyOf = (edition: string): string => `${TELLTALE}-"${edition}"\\/+key`;
export const pemOf = (edition: string): string =>
  `-----BEGIN ${TELLTALE}-----\n"${edition}" it's \`${TELLTALE}\`\\\n-----END ${TELLTALE}-----`;

/** app.mjs and a config file, and apart from them the secrets that its agents hold. */
export class SecretProject {
  readonly secrets = new TemporaryFolder();
  readonly envFile = this.secrets.path('env');
  readonly args = ['--env-file', this.envFile];
  readonly folder = temporaryProject({
    'app.mjs': readFileSync(new URL('app.mjs', import.meta.url)),
    'troupe.yaml': `
      applications:
        - module: ./app.mjs
          deployments:
            - name: Vault
              env:
                PEM: { fromFile: ${this.secrets.path('pem')} }`,
  });
  readonly config = this.folder.path('troupe.yaml');

  constructor() {
    this.rotate('first');
  }

  rotate(edition: string): void {
    this.secrets.write({ env: `SERVICE_KEY='${keyOf(edition)}'\n`, pem: `${pemOf(edition)}\n` });
  }
}
