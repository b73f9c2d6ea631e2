// Writes to its output in every way that a replica can.
import { writeSync } from 'node:fs';
import { api, context, deployment, type Handle } from 'troupe-serve';

class Echo {
  say(text: string) {
    context().log.info(`echo ${text}`, { length: text.length });
  }

  /** Goes on until the process is killed. Long lines make it a flood on a slow machine too. */
  flood() {
    let count = 0;
    setInterval(() => {
      for (let line = 0; line < 100; line++) console.log(`flood ${count++} ${'x'.repeat(8000)}`);
    }, 1);
    return process.pid;
  }
}

class Talker {
  constructor(private readonly echo: Handle<Echo>) {}

  say = api(async (text: string) => {
    console.log('said %s', text);
    await this.echo.say(text);
  });

  note = api((text: string) => console.log(text));

  flood = api(async () => await this.echo.flood());

  leak = api(() => {
    const key = process.env.API_KEY;
    console.log({ key });
    writeSync(2, `raw ${key}\n`);
    throw new Error(`refused ${key}`);
  });

  crash = api(() => {
    for (let line = 0; line < 12_000; line++) console.log(`filler ${line}`);
    writeSync(1, `out of cheese ${process.env.API_KEY}`);
    process.kill(process.pid, 'SIGKILL');
  });
}

const env = { API_KEY: 'dummy-key-123' };
export default deployment(Talker, { env }).bind(deployment(Echo, { replicas: 2 }).bind());
