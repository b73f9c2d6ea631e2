import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import {
  CLI,
  type Cluster,
  emptyCluster,
  eventually,
  expectError,
  fixture,
  Gate,
  onBothTransports,
  startCluster,
  TemporaryFolder,
  TestProcess,
  temporaryProject,
  useCluster,
} from '../support/index.js';

const APP = fixture('stored-carts.mjs');

const as = (key: string) => ({ headers: { 'x-troupe-key': key } });
const line = (key: string, count: number) => `${JSON.stringify({ key, state: { count } })}\n`;
const sorted = (text: string) => text.trimEnd().split('\n').sort();
const many = (prefix: string, length: number) =>
  Array.from({ length }, (_, at) => line(`${prefix}${at}`, at)).join('');

/** Runs `script` in a shell in which `"$@"` is `troupe actors`. */
function shell(address: string, script: string, input = ''): TestProcess {
  const cwd = new TemporaryFolder({ input }).root;
  const args = ['-c', script, 'sh', process.execPath, CLI, 'actors'];
  return new TestProcess('sh', args, { cwd, env: { TROUPE_ADDRESS: address } });
}

const importing = (address: string, input: string, args = 'Cart') =>
  shell(address, `exec "$@" import ${args} < input`, input);

async function deploy(cluster: Cluster, name = 'Cart'): Promise<string> {
  const source = readFileSync(APP, 'utf8').replaceAll('Cart', name);
  const cwd = temporaryProject({ 'app.mjs': source }).root;
  const { code, output } = await cluster.cli(['deploy', 'app.mjs'], { cwd });
  assert.equal(code, 0, output);
  await eventually(async () => (await cluster.post('/inspect', {}, as('probe'))).status === 500);
  return output;
}

/** Starts a call that holds its key's lock until the gate opens. */
async function hold(cluster: Cluster, key: string) {
  const gate = new Gate();
  const answer = cluster.call('/add', { gate: gate.path }, as(key));
  answer.catch(() => {});
  await eventually(() => cluster.logs.some((log) => log.gate === gate.path));
  return { gate, answer };
}

const waitsForCall = (command: TestProcess) =>
  command.until(() => command.stderr.includes('Waiting for a call'));

// The tests follow one another on one cluster.
onBothTransports('troupe actors', function (transport) {
  this.timeout(120_000);
  const cluster = useCluster({ transport });
  const actors = (...args: string[]) => cluster.command(['actors', ...args]);
  const add = (key: string) => cluster.call('/add', {}, as(key));
  const load = (input: string, args?: string) => importing(cluster.adminUrl, input, args).exited;

  before(() => deploy(cluster));

  it('shows, replaces and deletes the state of a loaded actor', async () => {
    await add('ada');
    assert.deepEqual(JSON.parse(await actors('get', 'Cart', 'ada')), { count: 1 });
    const { stdout } = await load(line('ada', 41), 'Cart --overwrite');
    assert.equal(stdout, 'Imported 1 key into default/Cart\n');
    assert.equal(await add('ada'), 42);
    await actors('delete', 'default/Cart', 'ada');
    const missing = await cluster.cli(['actors', 'get', 'Cart', 'ada']);
    assert.deepEqual([missing.code, missing.stdout], [1, '']);
    assert.equal(await add('ada'), 1);
  });

  it('writes nothing if a late line is bad, is repeated, or exists', async () => {
    const good = many('new', 1100);
    for (const [last, cause] of [
      ['{"key":', /^Line 1101: It is not JSON/],
      [line('new7', 0), /^Line 1101: The key "new7" is on line 8 too/],
      [line('ada', 0), /^Line 1101: The key "ada" already exists.*--overwrite/],
    ] as const) {
      const { code, stderr } = await load(good + last);
      assert.equal(code, 1);
      assert.match(stderr, cause);
    }
    assert.equal(await actors('export', 'Cart'), line('ada', 1));
  });

  it('treats hostile keys as text', async () => {
    const keys = ['..', 'a/next', '%2F', '*', '\x1b]0;x\x07', '\x9b2J', 'a\nb\0', 'é'.repeat(256)];
    await load(keys.map((key, at) => line(key, at)).join(''));
    const listed = await actors('list', 'Cart');
    assert.doesNotMatch(listed, /[^\P{Cc}\n]/u);
    const unquoted = sorted(listed).map((key) => (key.startsWith('"') ? JSON.parse(key) : key));
    assert.deepEqual(unquoted.sort(), ['ada', ...keys].sort());
    const state = await actors('get', 'Cart', '--quoted', '"a\\nb\\u0000"');
    assert.deepEqual(JSON.parse(state), { count: 6 });
  });

  it("waits for a key's running call, and keeps the state that the call gave it", async () => {
    const { gate, answer } = await hold(cluster, 'held');
    const command = importing(cluster.adminUrl, line('held', 7) + line('free', 7));
    await waitsForCall(command);
    gate.open();
    const { code, stderr } = await command.exited;
    assert.deepEqual([await answer, code], [1, 1]);
    assert.match(stderr, /Line 1: The key "held" got state meanwhile.*\nImported 1 key/);
    assert.deepEqual([await add('held'), await add('free')], [2, 8]);
  });

  it('gets its turn at a key that is never idle, and fails no call', async () => {
    let count = 0;
    const hammer = async () => {
      while (count < 1e6) count = Math.max(count, await add('hot'));
    };
    const [{ code }] = await Promise.all([
      load(line('hot', 1e6), 'Cart --overwrite'),
      ...Array.from({ length: 4 }, hammer),
    ]);
    assert.equal(code, 0);
  });

  it('streams many pages, and ends quietly when its reader does', async () => {
    const input = many('long-enough-to-fill-a-pipe-'.repeat(4), 1200);
    assert.equal((await load(input, 'other/Cart')).code, 0);
    assert.deepEqual(sorted(await actors('export', 'other/Cart')), sorted(input));
    assert.equal(JSON.parse(await actors('list', 'other/Cart', '--json')).length, 1200);
    const script = '{ "$@" export other/Cart; echo "exit $?" >&2; } | head -n 1';
    assert.equal((await shell(cluster.adminUrl, script).exited).stderr, 'exit 0\n');
  });

  it('refuses a malformed request whole', async () => {
    const post = (path: string, body: unknown) =>
      cluster.admin(`/api/actors/${path}`, { method: 'POST', body: JSON.stringify(body) });
    const good = { key: 'ada', record: null };
    for (const bad of [{ key: '', record: null }, { key: 'k', record: '!' }, { key: 'k' }, null]) {
      await expectError(post('default/Cart/write', { changes: [good, bad], overwrite: true }), 400);
    }
    await expectError(post('default%2FCart/ada/read', { keys: ['k'] }), 400);
    assert.equal(await add('ada'), 2);
  });

  it('warns of the state that a rename leaves, and reaches it until it is purged', async () => {
    const output = await deploy(cluster, 'Basket');
    assert.match(output, /Warning: .*Cart, which has stored state.*import default\/Basket/);
    const ambiguous = await cluster.cli(['actors', 'list', 'Cart']);
    assert.match(ambiguous.stderr, /Name one of: default\/Cart, other\/Cart/);

    await load(many('purged', 1100), 'Basket');
    await cluster.command(['delete', 'default']);
    assert.deepEqual(JSON.parse(await actors('get', 'default/Cart', 'ada')), { count: 2 });
    await cluster.command(['delete', 'default', '--purge']);
    const { code, stderr } = await cluster.cli(['actors', 'export', 'Basket']);
    assert.equal(code, 1);
    assert.match(stderr, /No actor deployment "Basket".* are: other\/Cart\.$/m);
  });
});

describe('troupe actors, between clusters', function () {
  this.timeout(120_000);

  it('moves state from `troupe run` to Redis through a standby, and over a failover', async () => {
    const [source, target] = await Promise.all([
      startCluster({ app: APP }),
      emptyCluster({ transport: 'nats' }),
    ]);
    await importing(source.adminUrl, many('k', 100)).exited;
    await source.call('/enrich', {}, as('rich'));
    const exported = await source.command(['actors', 'export', 'Cart']);

    const leader = await target.controller();
    await eventually(() => target.status());
    const [standby] = await Promise.all([target.controller(), target.agent('a'), target.proxy()]);
    await deploy(target);
    const { gate, answer } = await hold(target, 'k0');
    const command = importing(standby.adminUrl, exported, 'Cart --overwrite');
    await waitsForCall(command);
    assert.ok(standby.logs.some(({ message }) => message.startsWith('Standing by')));
    await leader.stop('SIGKILL');
    gate.open();
    const { code, output } = await command.exited;
    assert.deepEqual([await answer, code], [1, 0], output);

    assert.deepEqual(await target.call('/inspect', {}, as('rich')), [true, 5, 'hi']);
    assert.deepEqual(sorted(await target.command(['actors', 'export', 'Cart'])), sorted(exported));
  });

  it('says how far it came when its only controller dies', async () => {
    const cluster = await startCluster({ app: APP });
    await hold(cluster, 'k1500');
    const input = many('k', 2100);
    const command = importing(cluster.adminUrl, input);
    await waitsForCall(command);
    await cluster.main.stop('SIGKILL');
    const { code, stderr } = await command.exited;
    assert.equal(code, 1);
    assert.match(stderr, /Imported 1,000 keys.* before line 1001\. Each of lines 1001 to 2000 /);

    await cluster.main.restart();
    const stored = sorted(await cluster.command(['actors', 'export', 'Cart']));
    assert.deepEqual(stored, sorted(many('k', 2000).replace(line('k1500', 1500), '')));
    // The dead replica's lock on k1500 has a minute to run, and is taken over.
    const again = await importing(cluster.adminUrl, input, 'Cart --overwrite').exited;
    assert.equal(again.output, 'Imported 2,100 keys into default/Cart\n');
  });
});
