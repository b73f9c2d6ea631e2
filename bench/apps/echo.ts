import { api, type DeploymentOptions, deployment } from 'troupe-serve';

class Echo {
  echo = api((input: unknown) => input);

  stream = api(async function* () {
    for (let index = 0; index < 100; index++) yield `token ${index} `;
  });
}

export default (options: DeploymentOptions) => deployment(Echo, options).bind();
