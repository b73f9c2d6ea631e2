import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Card } from '../card.js';
import { get, pathOf } from '../data/admin-api.js';
import { usePoll } from '../data/use-poll.js';
import { KeyList } from './key-list.js';
import { StateView } from './state-view.js';

interface ActorsPanelProps {
  application: string;
  deployment: string;
}

/** Nothing, unless the deployment is an actor. */
export function ActorsPanel({ application, deployment }: ActorsPanelProps): VNode | null {
  const { value } = usePoll('actors', () => get<{ deployments: string[] }>('actors'));
  if (!value?.deployments.includes(`${application}/${deployment}`)) return null;
  return <StoredActors key={deployment} path={pathOf('actors', application, deployment)} />;
}

function StoredActors({ path }: { path: string }): VNode {
  const [typed, setTyped] = useState('');
  const [chosen, setChosen] = useState('');
  const [refreshes, setRefreshes] = useState(0);

  function lookUp(event: Event): void {
    event.preventDefault();
    setChosen(typed);
  }

  const refresh = (
    <button type="button" onClick={() => setRefreshes(refreshes + 1)}>
      Refresh
    </button>
  );
  return (
    <Card title="Actors" kind="actors" aside={refresh}>
      <div class="panes">
        <div>
          <form class="row" onSubmit={lookUp}>
            <input
              aria-label="Key"
              placeholder="A whole key"
              autocapitalize="off"
              required
              value={typed}
              onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            />
            <button type="submit">Look up</button>
          </form>
          <KeyList path={path} refreshes={refreshes} chosen={chosen} onChoose={setChosen} />
        </div>
        <div>
          {chosen ? (
            <>
              <h3 class="clip" title={chosen}>
                <bdi>{chosen}</bdi>
              </h3>
              <StateView key={chosen} path={path} actorKey={chosen} refreshes={refreshes} />
            </>
          ) : (
            <p class="empty">Pick a key to see the state that it last stored.</p>
          )}
        </div>
      </div>
    </Card>
  );
}
