import { api, deployment } from 'troupe-serve';

class Hoarder {
  #kept = [];
  who = api(() => ({ pid: process.pid }));
  keep = api((mebibytes) => this.#kept.push(Buffer.alloc(mebibytes * 2 ** 20, 1)));
}

export default deployment(Hoarder).bind();
