import { element } from './element.js';

const MAX_SHOWN_CHARACTERS = 200_000;

/** Relative, so that the page also works behind a gateway that adds a prefix. */
export function urlOf(path) {
  return new URL(`..${path}`, location.href).href;
}

/**
 * Sends a request, and shows its response in `status` and `result` as it arrives. `givesFile`
 * offers even text as a download. Resolves to the response, if all of it came.
 */
export async function exchange(url, makeRequest, { status, result, givesFile }) {
  const started = performance.now();
  const report = (tone, headline, ...notes) => {
    const facts = [`${Math.round(performance.now() - started)} ms`, ...notes].filter(Boolean);
    status.replaceChildren(
      element('strong', { className: tone }, headline),
      ` · ${facts.join(' · ')}`,
    );
  };
  status.replaceChildren('Waiting…');
  for (const link of result.querySelectorAll('a')) URL.revokeObjectURL(link.href);
  result.replaceChildren();
  try {
    const response = await fetch(url, makeRequest());
    const tone = response.ok ? 'good' : 'bad';
    const headline = `${response.status} ${response.statusText}`;
    const type = response.headers.get('content-type') ?? '';
    report(tone, headline, 'receiving…');
    const isFile = givesFile && response.status === 200;
    if (!isFile && /^text\/|json/.test(type)) await showText(response, type, result);
    else if (response.status !== 204) showFile(await response.blob(), result);
    report(tone, headline, type, `request ${response.headers.get('x-request-id')}`);
    return response;
  } catch (error) {
    if (error.name === 'AbortError') report('', 'Stopped');
    else report('bad', 'Failed', error.message);
  }
}

async function showText(response, type, result) {
  const view = result.appendChild(element('pre', { tabIndex: 0 }));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  let note = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    text += read.value;
    if (text.length > MAX_SHOWN_CHARACTERS) note = '[Only the end is shown.]\n';
    text = text.slice(-MAX_SHOWN_CHARACTERS);
    view.textContent = note + text;
    view.scrollTop = view.scrollHeight;
  }
  if (note || !type.startsWith('application/json')) return;
  view.textContent = indentJson(text);
  view.scrollTop = 0;
}

/** On the text itself, because parsing it would round 64-bit integers. */
function indentJson(json) {
  let depth = 0;
  const line = () => `\n${'  '.repeat(Math.max(depth, 0))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"|\[[^[\]{}"]*\]|\{\}|[[\]{},:]/g, (token) => {
    if (token.length > 1) return token[0] === '[' ? token.replaceAll(',', ', ') : token;
    if (token === ':') return ': ';
    if ('[{'.includes(token)) depth++;
    if (']}'.includes(token)) depth--;
    return ']}'.includes(token) ? line() + token : token + line();
  });
}

function showFile(blob, result) {
  const src = URL.createObjectURL(blob);
  if (blob.type.startsWith('image/')) result.append(element('img', { src, alt: 'The result' }));
  if (blob.type.startsWith('audio/')) result.append(element('audio', { src, controls: true }));
  result.append(element('a', { href: src, download: 'result' }, `Download ${blob.size} bytes`));
}
