// The entry of a short-lived process that loads an application and says what is in it, so that no
// user code has to run in the command that asked.

import { isReference } from '@troupe/protocol/agent/env-references';
import type { HelperNews } from '@troupe/protocol/agent/helper-news';
import type {
  DeploymentManifest,
  ManifestAnswer,
  ManifestQuestion,
} from '@troupe/protocol/control/manifest';
import { reportHelpers } from '../process/report-helpers.js';
import { describeDeployment } from './describe-deployment.js';
import { describeUserError } from './describe-error.js';
import { hideParent } from './hide-parent.js';
import { inertHandle } from './inert-handle.js';
import { loadApplication } from './load-application.js';
import { withAdvice } from './loading-advice.js';
import { StandInEnv } from './stand-in-env.js';

const tell = hideParent<ManifestAnswer | HelperNews>();
reportHelpers(tell);
const standIn = new StandInEnv();
let askedModule = '';

async function answer(question: ManifestQuestion): Promise<ManifestAnswer> {
  // The top level of a module may read secrets too, but only overrides are known this early.
  const overrides = Object.values(question.env).flatMap((env) => Object.entries(env ?? {}));
  await standIn.add(Object.fromEntries(overrides.filter(([, value]) => isReference(value))));
  const graph = await loadApplication(question.projectFolder, question.module, question.args);
  const inherited = process.env;
  const deployments: DeploymentManifest[] = [];
  for (const blueprint of graph.deployments.values()) {
    process.env = { ...inherited };
    await standIn.add({ ...blueprint.options?.env, ...question.env[blueprint.name] });
    const handles: Record<string, object> = Object.create(null);
    for (const callee of blueprint.dependencies) handles[callee] = await inertHandle(callee);
    deployments.push(describeDeployment(blueprint, handles));
  }
  return { manifest: { ingress: graph.ingress, deployments } };
}

function reply(message: ManifestAnswer): void {
  tell(message, () => process.exit(0));
}

function replyWithError(error: unknown): void {
  reply({ error: standIn.explain(withAdvice(describeUserError(error), askedModule)) });
}

process.on('disconnect', () => process.exit(1));
process.on('uncaughtException', replyWithError);
process.once('message', (question: ManifestQuestion) => {
  askedModule = question.module;
  answer(question).then(reply).catch(replyWithError);
});
