import type { ClusterStatus } from '@troupe/protocol/control/status';
import type { VNode } from 'preact';
import { linkTo, NODES_LINK, type Place } from './data/use-place.js';
import type { TrafficByApplication } from './data/use-traffic.js';
import { asClientsSee, StateDot } from './state-badge.js';
import { THEMES, type Theme } from './theme.js';

interface SidebarProps {
  status: ClusterStatus;
  traffic: TrafficByApplication;
  place: Place;
  connected: boolean;
  theme: Theme;
  onSignOut?(): void;
}

export function Sidebar({
  status,
  traffic,
  place,
  connected,
  theme,
  onSignOut,
}: SidebarProps): VNode {
  return (
    <aside class="sidebar">
      <div class="brand">
        <img src="icon.svg" alt="" width={24} height={24} />
        Troupe
        <span class={`badge ${connected ? 'good' : 'bad'}`} role="status">
          {connected ? 'Live' : 'Offline'}
        </span>
      </div>
      <nav aria-label="Cluster">
        <h2>Applications</h2>
        {status.applications.length === 0 && <p class="muted">None yet</p>}
        {status.applications.map(({ name, routePrefix, status: state }) => (
          <a key={name} href={linkTo(name)} aria-current={name === place.application && 'page'}>
            <StateDot state={asClientsSee(state, traffic.get(name))} />
            <span class="clip">{name}</span>
            <span class="clip muted end">{routePrefix}</span>
          </a>
        ))}
        <h2>Cluster</h2>
        <a href={NODES_LINK} aria-current={place.nodes && 'page'}>
          Nodes <span class="muted end">{status.nodes.length}</span>
        </a>
      </nav>
      <footer>
        {onSignOut && (
          <button type="button" onClick={onSignOut}>
            Forget token
          </button>
        )}
        <fieldset class="segments" aria-label="Theme">
          {THEMES.map((name) => (
            <label key={name}>
              <input
                type="radio"
                name="theme"
                checked={name === theme.name}
                onChange={() => theme.choose(name)}
              />
              {name}
            </label>
          ))}
        </fieldset>
      </footer>
    </aside>
  );
}
