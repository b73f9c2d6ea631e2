import { editorFor, shellQuote } from './editors.js';
import { element, labelled } from './element.js';
import { exchange, urlOf } from './exchange.js';
import { JobPanel } from './job.js';
import { Schemas } from './schemas.js';

const main = document.querySelector('main');
const nav = document.querySelector('nav');

function chooser(content) {
  const options = Object.keys(content).map((type) => element('option', {}, type));
  return element('select', {}, options);
}

function outlineOf(title, content, schemas) {
  const outline = schemas.outline(Object.values(content)[0].schema);
  return [element('h3', {}, title), element('pre', { tabIndex: 0 }, outline)];
}

function headerPairs(text) {
  const lines = text.split('\n').filter((line) => line.trim());
  return lines.map((line) => line.trim().split(/\s*:\s*(.*)/, 2));
}

/** A browser sends a header as Latin-1, where curl and the proxy use UTF-8. */
function asSent([name, value]) {
  return [name, String.fromCharCode(...new TextEncoder().encode(value))];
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

function endpointView(path, operation, schemas) {
  const url = urlOf(path);
  const job = linkedJob(operation, schemas.openApi);
  const inputs = operation.requestBody.content;
  const outputs = (job ?? operation).responses[200].content;
  const streams = 'text/event-stream' in outputs;
  const [format, accept] = [chooser(inputs), chooser(outputs)];
  const extraHeaders = element('textarea', { rows: 2, placeholder: 'authorization: Bearer …' });
  const parameters = (operation.parameters ?? []).map(({ name, description, required }) => [
    name,
    element('input', {
      title: description,
      placeholder: required ? '' : 'optional',
      spellcheck: false,
    }),
  ]);
  const [fields, result] = [element('div'), element('div', { className: 'result' })];
  const curl = element('pre', { className: 'curl', tabIndex: 0 });
  const status = element('output', {}, 'Send a request to see its response.');
  const send = element('button', {}, 'Send');
  const stop = element('button', { type: 'button', hidden: true }, 'Stop');
  const givesFile = schemas.resolve(Object.values(outputs)[0].schema).format === 'binary';
  const display = { status, result, givesFile: givesFile && !streams };
  const jobPanel = job && new JobPanel(job.paths, () => headerPairs(extraHeaders.value), display);
  let editor;

  const headers = (encode = (pair) => pair) => [
    ...(streams ? [['accept', accept.value]] : []),
    ...parameters.flatMap(([name, { value }]) => (value ? [encode([name, value])] : [])),
    ...headerPairs(extraHeaders.value),
  ];
  function showCurl() {
    const flags = headers().map((pair) => `-H ${shellQuote(pair.join(': '))}`);
    const command = `curl ${streams ? '-N ' : ''}${shellQuote(url)}`;
    curl.textContent = [command, ...flags, ...editor.curl()].join(' \\\n  ');
  }
  format.oninput = () => {
    editor = editorFor(format.value, inputs[format.value], schemas);
    fields.replaceChildren(element('div', {}, editor.nodes));
    showCurl();
  };
  format.oninput();

  async function onsubmit(event) {
    event.preventDefault();
    if (!stop.hidden) return;
    const controller = new AbortController();
    stop.onclick = () => controller.abort();
    stop.hidden = false;
    const request = () => ({
      method: 'POST',
      headers: [...(editor.type() ? [['content-type', editor.type()]] : []), ...headers(asSent)],
      body: editor.body(),
      signal: controller.signal,
    });
    jobPanel?.clear();
    const response = await exchange(url, request, display);
    stop.hidden = true;
    const jobPath = response?.status === 202 && response.headers.get('location');
    if (jobPath) void jobPanel?.follow(jobPath.split('/').at(-1));
  }

  const form = element('form', { onsubmit, oninput: showCurl }, [
    element('h3', {}, 'Request'),
    ...parameters.map(([name, input]) => labelled(name, input)),
    labelled('Send as', format),
    fields,
    streams && labelled('Receive as', accept),
    element('details', {}, element('summary', {}, 'Headers'), labelled('One a line', extraHeaders)),
    send,
    stop,
    element('h3', {}, 'From a terminal'),
    curl,
  ]);
  const response = element('div', {}, [
    jobPanel?.node,
    element('h3', {}, 'Response'),
    status,
    result,
    ...outlineOf('Takes', inputs, schemas),
    ...outlineOf(streams ? 'Streams' : job ? 'Its result' : 'Gives', outputs, schemas),
  ]);
  return element('section', {}, [
    element('h2', {}, element('span', { className: 'verb' }, 'POST'), path),
    operation.description && element('p', {}, operation.description),
    element('div', { className: 'sides' }, form, response),
  ]);
}

function showApi(openApi) {
  const schemas = new Schemas(openApi);
  document.title = `${openApi.info.title} API`;
  document.querySelector('h1').textContent = document.title;
  const endpoints = Object.entries(openApi.paths)
    .filter(([, { post }]) => post)
    .map(([path, { post }]) => ({ path, post, link: element('a', { href: `#${path}` }, path) }));
  for (const { name, description } of openApi.tags) {
    const links = endpoints.filter(({ post }) => post.tags[0] === name).map(({ link }) => link);
    nav.append(element('h3', {}, name), element('small', {}, description), ...links);
  }
  if (endpoints.length === 0) {
    const hint = 'Give the ingress an api(...) field or a call method, and it appears here.';
    return main.append(element('h2', {}, 'No endpoints yet'), element('p', {}, hint));
  }
  window.onhashchange = () => {
    const chosen = endpoints.find(({ link }) => link.hash === location.hash) ?? endpoints[0];
    for (const { link } of endpoints) link.ariaCurrent = String(link === chosen.link);
    // Kept, so that what was typed survives a look at another endpoint.
    chosen.view ??= endpointView(chosen.path, chosen.post, schemas);
    main.replaceChildren(chosen.view);
  };
  window.onhashchange();
}

try {
  const response = await fetch('openapi.json');
  if (!response.ok) throw new Error(`openapi.json answered ${response.status}.`);
  showApi(await response.json());
} catch (error) {
  main.append(element('h2', {}, 'The API could not be loaded'), element('p', {}, error.message));
}
