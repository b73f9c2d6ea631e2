// CommonJS, and run from a folder with no packages, so that each `require` needs Troupe's help.
const { writeSync } = require('node:fs');
const { api, context, deployment } = require('troupe-serve');
const { z } = require('zod');

const IPC_DESCRIPTOR = 3;

function refuse() {
  throw new Error('Not to be printed');
}

function hostileValues() {
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const throwing = (key, target = {}) =>
    Object.defineProperty(target, key, { get: refuse, enumerable: true });
  return [
    revoked.proxy,
    throwing('field'),
    throwing(Symbol.toStringTag),
    throwing('stack', new Error()),
    { [Symbol.for('nodejs.util.inspect.custom')]: refuse, toJSON: refuse, toString: refuse },
    Symbol('symbol'),
  ];
}

class Unruly {
  imported = api(async () => [typeof z.string, typeof (await import('yaml')).parse]);

  say = api(({ text, times = 1 }) => {
    for (let time = 0; time < times; time++) console.log(text);
  });

  printHostileValues = api(() => {
    const { log } = context();
    for (const value of hostileValues()) {
      for (const method of ['log', 'error', 'dir', 'table', 'trace']) console[method](value);
      console.log('%s %d %j', value, value, value);
      log.info(value, value);
      log.child(value).warn('beside a hostile value', { value, error: value, kept: 1 });
      void Promise.reject(value);
    }
  });

  sendUnknownMessages = api(() => {
    const message = { type: 'from_a_later_version' };
    writeSync(IPC_DESCRIPTOR, `${JSON.stringify(message)}\n`);
    process.emit('message', message);
  });

  dieWriting = api(() => {
    process.stderr.cork();
    for (let line = 0; line < 1000; line++) process.stderr.write(`${'x'.repeat(1000)}\n`);
    process.stderr.uncork();
    process.stderr.write('6c61737420776f7264730a', 'hex');
    process.kill(process.pid, 'SIGKILL');
  });
}

module.exports = deployment(Unruly, {
  env: { NODE_ENV: 'production', TZ: 'Europe/Paris', MODEL_KEY: 'hunter2' },
}).bind();
