import { element } from './element.js';

/** A file input. Given a `text` control, the file takes its place, and only one of them shows. */
export class FilePicker {
  #typed;

  /** `describe(file)` is what the emptied text control says. */
  constructor(text, describe = (file) => file.name) {
    this.input = element('input', { type: 'file', required: !text });
    if (!text) return;
    this.remover = element('button', { type: 'button', hidden: true }, 'Remove the file');
    this.remover.onclick = () => {
      this.#clear();
      text.focus();
    };
    this.input.oninput = () => {
      const { file } = this;
      if (file) this.#typed ??= text.value;
      text.value = file ? '' : (this.#typed ?? text.value);
      text.placeholder = file ? `Sends ${describe(file)}. Type here to send text instead.` : '';
      this.remover.hidden = !file;
      if (!file) this.#typed = undefined;
    };
    text.oninput = () => {
      this.#typed = undefined;
      if (this.file) this.#clear();
    };
  }

  get file() {
    return this.input.files[0];
  }

  /** A browser refuses a file that has changed since it was picked, and `fetch` won't say why. */
  async check() {
    const { file } = this;
    try {
      await file?.slice(0, 1).arrayBuffer();
    } catch {
      // The text does not come back, or the next Send would send it in the file's place.
      this.#typed = undefined;
      this.#clear();
      throw new Error(`${file.name} has changed or gone since you picked it. Pick it again.`);
    }
  }

  #clear() {
    this.input.value = '';
    this.input.dispatchEvent(new Event('input', { bubbles: true }));
  }
}
