import type {
  ApplicationState,
  DeploymentState,
  ReplicaState,
} from '@troupe/protocol/control/status';
import type { VNode } from 'preact';

type State = ApplicationState | DeploymentState | ReplicaState;

const TONES: Record<State, 'good' | 'busy' | 'bad' | 'idle'> = {
  RUNNING: 'good',
  HEALTHY: 'good',
  DEPLOYING: 'busy',
  CANARY: 'busy',
  UPDATING: 'busy',
  UPSCALING: 'busy',
  DOWNSCALING: 'busy',
  STARTING: 'busy',
  PENDING: 'busy',
  UNHEALTHY: 'bad',
  DEPLOY_FAILED: 'bad',
  DELETING: 'idle',
  STOPPING: 'idle',
};

function wordsFor(state: State): string {
  return state.charAt(0) + state.slice(1).toLowerCase().replace('_', ' ');
}

/** Each tone has a shape of its own, so colour is never the only sign. */
export function StateDot({ state }: { state: State }): VNode {
  const words = wordsFor(state);
  return <span class={`dot ${TONES[state]}`} role="img" aria-label={words} title={words} />;
}

export function StateBadge({ state }: { state: State }): VNode {
  return <span class={`badge ${TONES[state]}`}>{wordsFor(state)}</span>;
}

/** Why something is in its state. It may be a stack trace, so it keeps its lines and scrolls. */
export function StateMessage({ state, text }: { state: State; text: string }): VNode | null {
  return text ? <p class={`message ${TONES[state]}`}>{text}</p> : null;
}
