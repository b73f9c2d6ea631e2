import { editorFor, shellQuote } from './editors.js';
import { element, labelled } from './element.js';
import { curlHeaders, mergeHeaders, parseHeaders, sendable } from './headers.js';

function chooser(types) {
  const options = types.map((type) => element('option', {}, type));
  return element('select', {}, options);
}

function parameterInput({ description, required }) {
  const hints = { title: description, placeholder: required ? '' : 'optional' };
  return element('input', { ...hints, required, spellcheck: false, autocapitalize: 'off' });
}

/** One endpoint's form. The request and the curl command are both made from what it shows. */
export class RequestForm {
  #typedHeaders = element('textarea', { rows: 2, placeholder: 'authorization: Bearer …' });
  #curl = element('pre', { className: 'curl', tabIndex: 0 });
  #url;
  #parameters;
  #accept;
  #editor;

  /** `streamTypes` are those that a streamed response can be asked for in. */
  constructor(url, { requestBody, parameters = [] }, streamTypes, schemas) {
    this.#url = url;
    this.#parameters = parameters.map((each) => [each.name, parameterInput(each)]);
    this.#accept = streamTypes && chooser(streamTypes);
    const format = chooser(Object.keys(requestBody.content));
    const fields = element('div');
    format.oninput = () => {
      this.#editor = editorFor(format.value, requestBody, schemas);
      fields.replaceChildren(element('div', {}, this.#editor.nodes));
    };
    format.oninput();
    this.#showCurl();
    this.node = element('form', { oninput: () => this.#showCurl() }, [
      element('h3', {}, 'Request'),
      requestBody.description && element('p', {}, requestBody.description),
      ...this.#parameters.map(([name, input]) => labelled(name, input)),
      labelled('Send as', format),
      fields,
      this.#accept && labelled('Receive as', this.#accept),
      element('details', {}, [
        element('summary', {}, 'Headers'),
        labelled('One a line', this.#typedHeaders),
      ]),
      element('button', {}, 'Send'),
      element('h3', {}, 'From a terminal'),
      this.#curl,
    ]);
  }

  get typedHeaders() {
    return parseHeaders(this.#typedHeaders.value);
  }

  /** What `fetch` takes. It throws if that would not be what the form shows. */
  async request(signal) {
    const [headers, body] = [sendable(this.#headers()), this.#editor.body()];
    await Promise.all(this.#editor.pickers.map((picker) => picker.check()));
    return { method: 'POST', headers, body, signal };
  }

  #headers() {
    const own = [
      ['content-type', this.#editor.type()],
      ['accept', this.#accept?.value],
      ...this.#parameters.map(([name, { value }]) => [name, value]),
    ];
    return mergeHeaders(own, this.typedHeaders);
  }

  #showCurl() {
    const command = `curl ${this.#accept ? '-N ' : ''}${shellQuote(this.#url)}`;
    const lines = [command, ...curlHeaders(this.#headers()), ...this.#editor.curl()];
    this.#curl.textContent = lines.join(' \\\n  ');
  }
}
