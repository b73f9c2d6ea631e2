// The entry of a short-lived process that loads an application and says what is in it, so that no
// user code has to run in the command that asked.
import type { ManifestAnswer, ManifestQuestion } from '@troupe/protocol/control/manifest';
import { describeDeployment } from './describe-deployment.js';
import { describeUserError } from './describe-error.js';
import { loadApplication } from './load-application.js';

async function answer(question: ManifestQuestion): Promise<ManifestAnswer> {
  const graph = await loadApplication(question.projectFolder, question.module, question.args);
  const inherited = process.env;
  const deployments = [...graph.deployments.values()].map((blueprint) => {
    process.env = { ...inherited, ...blueprint.options?.env, ...question.env[blueprint.name] };
    return describeDeployment(blueprint);
  });
  return { manifest: { ingress: graph.ingress, deployments } };
}

function reply(message: ManifestAnswer): void {
  process.send?.(message, () => process.exit(0));
}

function replyWithError(error: unknown): void {
  reply({ error: describeUserError(error) });
}

process.on('disconnect', () => process.exit(1));
process.on('uncaughtException', replyWithError);
process.once('message', (question: ManifestQuestion) => {
  answer(question).then(reply).catch(replyWithError);
});
