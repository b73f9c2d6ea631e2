// Rewrites surface.txt from the build in dist/.
import { writeFileSync } from 'node:fs';
import { closeAll } from '../support/index.js';
import { makeReport, REPORT_FILE } from './report.js';

try {
  writeFileSync(REPORT_FILE, await makeReport());
} finally {
  await closeAll();
}
