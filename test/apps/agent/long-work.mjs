import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { api, context, deployment } from 'troupe-serve';

class Back {
  async wait(ms) {
    context().log.info('waiting');
    await sleep(ms);
    return process.pid;
  }

  async pass(gate) {
    context().log.info('waiting');
    while (!existsSync(gate)) await sleep(10);
    return 'passed';
  }
}

class Front {
  constructor(back) {
    this.back = back;
  }

  async teardown() {
    context().log.info('teardown');
    if (this.hangsInTeardown) await new Promise(() => {});
  }

  call = api(({ ms }) => this.back.wait(ms));

  stream = api(async function* ({ seconds }) {
    for (let second = 0; second < seconds; second++) {
      yield '.';
      await sleep(1000);
    }
  });

  detach = api(({ gate }) => {
    const { log } = context();
    void this.back.$with({ detached: true }).pass(gate).then(log.info);
  });

  hang = api(() => new Promise(() => {}));

  spoilTeardown = api(() => {
    this.hangsInTeardown = true;
  });
}

export default deployment(Front).bind(deployment(Back).bind());
