import { shellQuote } from './editors.js';
import { element, labelled } from './element.js';
import { exchange, urlOf } from './exchange.js';
import { curlHeaders, sendable } from './headers.js';
import { clearResult } from './result.js';

const POLL_MS = 500;
const JOB_TONES = { succeeded: 'good', failed: 'bad' };

/** Follows one job at a time, and shows its result in `display` when it has finished. */
export class JobPanel {
  #id = element('input', { required: true, spellcheck: false, pattern: '\\s*\\w+\\s*' });
  #state = element('p', { className: 'job-state', role: 'status' });
  #bar = element('progress', { max: 100, hidden: true, ariaLabel: 'Progress' });
  #progress = element('pre', { className: 'job-progress', tabIndex: 0, hidden: true });
  #cancel = element('button', { type: 'button', hidden: true }, 'Cancel job');
  #curl = element('pre', { tabIndex: 0, hidden: true });
  #following = new AbortController();

  /** `paths` has the templates of `get`, `result` and `cancel`. `headers()` go with each. */
  constructor(paths, headers, display) {
    Object.assign(this, { paths, headers, display });
    const onsubmit = (event) => {
      event.preventDefault();
      display.status.replaceChildren('It appears here when the job has finished.');
      void this.follow(this.#id.value.trim());
    };
    this.node = element('form', { className: 'job', onsubmit }, [
      element('h3', {}, 'Job'),
      labelled('Job id', this.#id),
      this.#state,
      this.#bar,
      this.#progress,
      this.#curl,
      element('button', { className: 'quiet' }, 'Follow'),
      this.#cancel,
    ]);
  }

  /** Stops watching. The job itself goes on. */
  clear() {
    this.#following.abort();
    this.#id.value = '';
    this.#state.replaceChildren();
    for (const node of [this.#bar, this.#progress, this.#cancel, this.#curl]) node.hidden = true;
  }

  async follow(id) {
    this.clear();
    this.#following = new AbortController();
    const { signal } = this.#following;
    const urlTo = (action) => urlOf(this.paths[action].replace('{id}', id));
    const request = (method) => ({
      method,
      headers: sendable(this.headers()),
      signal,
      cache: 'no-store',
    });
    this.#id.value = id;
    clearResult(this.display.result);
    this.#showCurl(urlTo('result'));
    this.#cancel.onclick = async () => {
      const { trouble } = await readJob(urlTo('cancel'), () => request('DELETE'));
      if (trouble && !signal.aborted)
        this.display.status.replaceChildren(`Not cancelled · ${trouble}`);
    };

    while (!signal.aborted) {
      const { job, trouble, isFinal } = await readJob(urlTo('get'), () => request('GET'));
      if (signal.aborted) return;
      if (job) this.#show(job);
      else this.#say('bad', isFinal ? 'Cannot follow it' : 'Asking again', trouble);
      if (isFinal) this.#cancel.hidden = this.#bar.hidden = true;
      if (isFinal && job) await exchange(urlTo('result'), () => request('GET'), this.display);
      if (isFinal) return;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  #show({ status, attempts, progress, error, dueAt }) {
    const isWaiting = status === 'queued' && Date.parse(dueAt) > Date.now();
    this.#say(
      JOB_TONES[status] ?? '',
      status,
      attempts > 0 && `attempt ${attempts}`,
      error?.message,
      isWaiting && `due at ${new Date(dueAt).toLocaleString()}`,
    );
    this.#cancel.hidden = false;
    this.#bar.hidden = status !== 'running';
    if (Number.isFinite(progress?.percent)) this.#bar.value = progress.percent;
    else this.#bar.removeAttribute('value');
    this.#progress.hidden = progress === undefined;
    this.#progress.textContent = JSON.stringify(progress, null, 2);
  }

  #say(tone, headline, ...notes) {
    const rest = notes.filter(Boolean).map((note) => ` · ${note}`);
    // A screen reader would read out each poll.
    if (this.#state.textContent === headline + rest.join('')) return;
    this.#state.replaceChildren(element('strong', { className: tone }, headline), ...rest);
  }

  #showCurl(url) {
    const flags = curlHeaders([['prefer', 'wait=30'], ...this.headers()]);
    this.#curl.textContent = [`curl ${shellQuote(url)}`, ...flags].join(' \\\n  ');
    this.#curl.hidden = false;
  }
}

/** A job outlives a restart of the server, so only a refusal ends the watch early. */
async function readJob(url, makeRequest) {
  try {
    const response = await fetch(url, makeRequest());
    const { ok, status, statusText } = response;
    if (ok) {
      const job = await response.json();
      return { job, isFinal: job.status !== 'queued' && job.status !== 'running' };
    }
    const body = await response.json().catch(() => undefined);
    const trouble = `${status} ${body?.error?.message ?? statusText}`;
    return { trouble, isFinal: status < 500 && status !== 429 };
  } catch (error) {
    return { trouble: error.message, isFinal: false };
  }
}
