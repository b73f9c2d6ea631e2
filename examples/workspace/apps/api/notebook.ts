import { tagsOf } from '@notes/tags';
import { ServeError } from 'troupe-serve';

const MAX_CHARACTERS = 500;

interface Note {
  text: string;
  tags: string[];
  addedAt: Date;
}

/** One user's notes: an actor, so they outlive its replicas. */
export class Notebook {
  state: { notes: Note[] } = { notes: [] };

  /** Gives the new notes. If one is refused, none is kept. */
  add(texts: string[]): Note[] {
    const added = texts.map((text) => {
      if (text.trim() === '' || text.length > MAX_CHARACTERS || /[\r\n]/.test(text)) {
        throw new ServeError(422, `A note is one line of 1 to ${MAX_CHARACTERS} characters.`);
      }
      return { text, tags: tagsOf(text), addedAt: new Date() };
    });
    this.state.notes = this.state.notes.concat(added);
    return added;
  }

  list(tag?: string): Note[] {
    return this.state.notes.filter(({ tags }) => tag === undefined || tags.includes(tag));
  }
}
