import { batch, deployment } from 'troupe-serve';

class Cramped {
  call = batch({ maxSize: 16 }, (inputs: unknown[]) => inputs.map(() => inputs.length));
}

export default deployment(Cramped, { maxOngoingRequests: 4 }).bind();
