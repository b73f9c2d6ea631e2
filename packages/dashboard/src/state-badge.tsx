import type {
  ApplicationState,
  DeploymentState,
  ReplicaState,
  Traffic,
} from '@troupe/protocol/control/status';
import type { VNode } from 'preact';

export type State = ApplicationState | DeploymentState | ReplicaState | 'SOME_ERRORS' | 'FAILING';

const FAILING_SHARE = 0.01;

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
  SOME_ERRORS: 'busy',
  FAILING: 'bad',
  UNHEALTHY: 'bad',
  DEPLOY_FAILED: 'bad',
  DELETING: 'idle',
  STOPPING: 'idle',
};

/** The controller's states are about replicas, which can all be well while requests fail. */
export function asClientsSee(state: State, traffic: Traffic | undefined): State {
  return TONES[state] === 'good' && traffic?.errors ? severityOf(traffic) : state;
}

export function severityOf({ errors, requests }: Traffic): State {
  return errors >= requests * FAILING_SHARE ? 'FAILING' : 'SOME_ERRORS';
}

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
