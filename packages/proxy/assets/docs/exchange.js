import { element } from './element.js';
import { clearResult, showResult } from './result.js';

const BROKE_OFF = 'The response broke off. `troupe logs --request-id` may say why.';

/** Relative, so that the page also works behind a gateway that adds a prefix. */
export function urlOf(path) {
  return location.origin + location.pathname.replace(/\/-\/docs\/?$/, '') + path;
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
  clearResult(result);
  let request;
  let response;
  const requestId = () => `request ${response.headers.get('x-request-id')}`;
  try {
    request = await makeRequest();
    response = await fetch(url, request);
    const tone = response.ok ? 'good' : 'bad';
    const headline = `${response.status} ${response.statusText}`;
    report(tone, headline, 'receiving…');
    await showResult(response, result, givesFile && response.status === 200);
    report(tone, headline, response.headers.get('content-type'), requestId());
    return response;
  } catch (error) {
    // A TypeError is how a browser tells of any trouble on the network.
    const isNetwork = error instanceof TypeError;
    if (request?.signal.aborted) report('', 'Stopped');
    else if (!request) report('bad', 'Not sent', error.message);
    else if (!response) report('bad', 'No answer', 'The connection to the server failed.');
    else report('bad', 'Failed midway', isNetwork ? BROKE_OFF : error.message, requestId());
  }
}
