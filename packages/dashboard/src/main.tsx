import { render } from 'preact';

render(<h1>Troupe</h1>, document.getElementById('app') as HTMLElement);
