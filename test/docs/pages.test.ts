import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { ROOT, temporaryProject } from '../support/index.js';
import { readPage } from '../support/markdown.js';
import { typeCheck } from '../support/type-check.js';

const inFolder = (folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name));
const DOCS = inFolder('docs').filter((path) => path.endsWith('.md'));
const MANUAL = ['README.md', ...DOCS];
const EXAMPLE_PAGES = inFolder('examples')
  .map((folder) => join(folder, 'README.md'))
  .filter((path) => existsSync(join(ROOT, path)));

/** Each link to a file of the repository, as a path from its root and an anchor. */
function relativeLinks(page) {
  const prose = readPage(page).prose.replace(/`[^`\n]*`/g, 'code');
  return [...prose.matchAll(/\]\(([^)\s]+)[^)]*\)|\b(?:src|srcset|href)="([^"]+)"/g)]
    .map((match) => match[1] ?? match[2]!)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [file, anchor] = decodeURI(link).split('#');
      return { link, path: file ? normalize(join(dirname(page), file)) : page, anchor };
    });
}

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  return [...readPage(page).prose.matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

describe('the manual', () => {
  it('has only TypeScript samples that type-check against the built package', async () => {
    const samples = MANUAL.flatMap((page) =>
      readPage(page)
        .blocks.filter(({ language }) => ['ts', 'typescript'].includes(language))
        // Padded, so that an error's line is the line of the page.
        .map(({ line, code }) => [`${page}.${line}.ts`, '\n'.repeat(line - 1) + code]),
    );
    assert.ok(samples.length > 0);
    const project = temporaryProject(Object.fromEntries(samples));
    mkdirSync(project.path('node_modules'));
    symlinkSync(ROOT, project.path('node_modules/troupe-serve'));
    for (const path of inFolder('node_modules').filter((path) => !path.includes('troupe'))) {
      symlinkSync(join(ROOT, path), project.path(path));
    }
    assert.equal(await typeCheck(project, { moduleDetection: 'force', skipLibCheck: true }), '');
  });

  it('has only relative links that lead somewhere', () => {
    const leadsNowhere = ({ path, anchor }) =>
      !existsSync(join(ROOT, path)) ||
      (anchor && path.endsWith('.md') && !anchorsOf(path).includes(anchor));
    const broken = [...MANUAL, 'CONTRIBUTING.md', ...EXAMPLE_PAGES].flatMap((page) =>
      relativeLinks(page)
        .filter(leadsNowhere)
        .map(({ link }) => `${page}: ${link}`),
    );
    assert.deepEqual(broken, []);
  });

  it('has no page that the README leaves out', () => {
    const linked = relativeLinks('README.md').map(({ path }) => path);
    assert.deepEqual(
      DOCS.filter((page) => !linked.includes(page)),
      [],
    );
  });
});

describe('CONTRIBUTING.md', () => {
  it('names every test command', () => {
    const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    const { prose } = readPage('CONTRIBUTING.md');
    const commands = Object.keys(scripts).filter((name) => name.startsWith('test:'));
    assert.ok(commands.length > 0);
    assert.deepEqual(
      commands.filter((name) => !prose.includes(`\`npm run ${name}\``)),
      [],
    );
  });
});
