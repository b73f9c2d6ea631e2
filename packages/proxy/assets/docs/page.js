import { editorFor, shellQuote } from './editors.js';
import { element, labelled } from './element.js';
import { exchange } from './exchange.js';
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

function endpointView(path, operation, schemas) {
  // Relative, so that the page also works behind a gateway that adds a prefix.
  const url = new URL(`..${path}`, location.href).href;
  const inputs = operation.requestBody.content;
  const outputs = operation.responses[200].content;
  const streams = 'text/event-stream' in outputs;
  const [format, accept] = [chooser(inputs), chooser(outputs)];
  const extraHeaders = element('textarea', { rows: 2, placeholder: 'x-troupe-key: alice' });
  const [fields, result] = [element('div'), element('div', { className: 'result' })];
  const curl = element('pre', { className: 'curl', tabIndex: 0 });
  const status = element('output', {}, 'Send a request to see its response.');
  const send = element('button', {}, 'Send');
  const stop = element('button', { type: 'button', hidden: true }, 'Stop');
  let editor;

  const headers = () => [
    ...(streams ? [['accept', accept.value]] : []),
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
      headers: [...(editor.type() ? [['content-type', editor.type()]] : []), ...headers()],
      body: editor.body(),
      signal: controller.signal,
    });
    await exchange(url, request, status, result);
    stop.hidden = true;
  }

  const form = element('form', { onsubmit, oninput: showCurl }, [
    element('h3', {}, 'Request'),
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
    element('h3', {}, 'Response'),
    status,
    result,
    ...outlineOf('Takes', inputs, schemas),
    ...outlineOf(streams ? 'Streams' : 'Gives', outputs, schemas),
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
  const endpoints = Object.entries(openApi.paths).map(([path, { post }]) => ({
    path,
    post,
    link: element('a', { href: `#${path}` }, path),
  }));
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
