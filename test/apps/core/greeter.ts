import { context, deployment } from 'troupe-serve';

export default ({ greeting = 'Hello' }: { greeting?: string } = {}) =>
  deployment(function greet({ name = 'world' }: { name?: string } = {}) {
    return `${greeting}, ${name}, from ${context().application}`;
  }).bind();
