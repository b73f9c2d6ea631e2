// Only the API's types are imported, so none of its code reaches the browser.
import type app from '@notes/api';
import { tagsOf } from '@notes/tags';
import { connect, ServeError } from 'troupe-serve/client';

let token = '';
const notes = connect<typeof app>(find<HTMLMetaElement>('[name=notes-api]').content, {
  headers: () => ({ authorization: `Bearer ${token}` }),
});

const text = find<HTMLInputElement>('#text');
text.addEventListener('input', () => {
  find('#tags').textContent = tagsOf(text.value).join(', ');
});

onSubmit('#sign-in', async () => {
  const user = find<HTMLInputElement>('#user').value;
  token = await notes.signIn({ user, password: find<HTMLInputElement>('#password').value });
  showSignedIn(true);
});

onSubmit('#add', async () => {
  await notes.add({ text: text.value });
  find<HTMLFormElement>('#add').reset();
  find('#tags').textContent = '';
});

async function showNotes(): Promise<void> {
  const items = (await notes.list()).map(({ text, addedAt }) => {
    const item = document.createElement('li');
    item.textContent = text;
    // A Date in the API, and a string here, as its type says.
    item.title = new Date(addedAt).toLocaleString();
    return item;
  });
  find('#notes').replaceChildren(...items);
}

function onSubmit(form: string, act: () => Promise<void>): void {
  find(form).addEventListener('submit', async (event) => {
    event.preventDefault();
    find('#problem').textContent = '';
    try {
      await act();
      await showNotes();
    } catch (error) {
      if (!(error instanceof ServeError)) throw error;
      if (error.status === 401) showSignedIn(false);
      find('#problem').textContent = `${error.message} (request ${error.requestId})`;
    }
  });
}

function showSignedIn(isSignedIn: boolean): void {
  find('#sign-in').hidden = isSignedIn;
  find('#add').hidden = !isSignedIn;
}

function find<Found extends HTMLElement>(selector: string): Found {
  return document.querySelector(selector) as Found;
}
