import { element, reveal } from './element.js';
import { exchange, urlOf } from './exchange.js';
import { JobPanel } from './job.js';
import { RequestForm } from './request-form.js';

function firstSchema(content) {
  return Object.values(content)[0].schema;
}

function outlineOf(title, content, schemas) {
  const outline = schemas.outline(firstSchema(content));
  return [element('h3', {}, title), element('pre', { tabIndex: 0 }, outline)];
}

/** For a job field: the paths that its submission links to, and what its result is. */
function linkedJob({ responses }, openApi) {
  if (!responses[202]) return undefined;
  const paths = {};
  for (const [action, { operationId }] of Object.entries(responses[202].links)) {
    const hasIt = (item) => Object.values(item).some((each) => each.operationId === operationId);
    paths[action] = Object.keys(openApi.paths).find((path) => hasIt(openApi.paths[path]));
  }
  return { paths, responses: openApi.paths[paths.result].get.responses };
}

/** Chunks with no schema may be text, JSON or bytes, and events would spell bytes as numbers. */
function streamTypesOf(outputs, schemas) {
  if (!('text/event-stream' in outputs)) return undefined;
  const isUndeclared = schemas.outline(firstSchema(outputs)) === 'anything';
  return isUndeclared ? ['*/*', 'text/event-stream'] : Object.keys(outputs);
}

export function endpointView(path, operation, schemas) {
  const url = urlOf(path);
  const job = linkedJob(operation, schemas.openApi);
  const outputs = (job ?? operation).responses[200].content;
  const streamTypes = streamTypesOf(outputs, schemas);
  const form = new RequestForm(url, operation, streamTypes, schemas);
  const { requestBody } = operation;
  const takes =
    'application/x-ndjson' in requestBody.content && requestBody['x-stream']
      ? 'Takes, on each line'
      : 'Takes';
  const status = element('output', {}, 'Send a request to see its response.');
  const result = element('div', { className: 'result' });
  const stop = element('button', { type: 'button', className: 'stop', hidden: true }, 'Stop');
  const givesFile = schemas.resolve(firstSchema(outputs)).format === 'binary' && !streamTypes;
  const display = { status, result, givesFile };
  const jobPanel = job && new JobPanel(job.paths, () => form.typedHeaders, display);
  const response = element('div', { role: 'region', ariaLabel: 'Response', tabIndex: -1 }, [
    jobPanel?.node,
    element('h3', {}, 'Response'),
    status,
    stop,
    result,
    ...outlineOf(takes, requestBody.content, schemas),
    ...outlineOf(streamTypes ? 'Streams' : job ? 'Its result' : 'Gives', outputs, schemas),
  ]);

  form.node.onsubmit = async (event) => {
    event.preventDefault();
    reveal(response);
    if (!stop.hidden) return;
    const controller = new AbortController();
    stop.onclick = () => controller.abort();
    stop.hidden = false;
    jobPanel?.clear();
    const answer = await exchange(url, () => form.request(controller.signal), display);
    if (document.activeElement === stop) response.focus();
    stop.hidden = true;
    const jobPath = answer?.status === 202 && answer.headers.get('location');
    if (jobPath) void jobPanel?.follow(jobPath.split('/').at(-1));
  };

  return element('section', {}, [
    element('h2', {}, element('span', { className: 'verb' }, 'POST'), path),
    operation.description && element('p', {}, operation.description),
    element('div', { className: 'sides' }, form.node, response),
  ]);
}
