// One deployment that is quick to call its Python stuck.
import { api, deployment } from 'troupe-serve';
import { Front } from './app.mjs';

class Watched extends Front {
  async checkHealth() {
    if (this.checksPython) await this.model.echo(1);
  }

  checkPython = api((checks) => {
    this.checksPython = checks;
  });
}

export default deployment(Watched, {
  maxOngoingRequests: 4,
  healthCheckPeriodMs: 100,
  healthCheckTimeoutMs: 500,
}).bind();
