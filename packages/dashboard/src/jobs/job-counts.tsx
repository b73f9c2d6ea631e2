import type { JobCounts } from '@troupe/protocol/jobs/job';
import type { VNode } from 'preact';
import { type Choice, COLUMNS, type Column, nameOf } from './load-jobs.js';

interface JobCountsProps {
  fields: readonly JobCounts[];
  chosen: Choice | undefined;
  onChoose(choice: Choice): void;
}

/** A row for each field. Each count is a button that lists its jobs. */
export function JobCountsTable({ fields, chosen, onChoose }: JobCountsProps): VNode {
  function cell(field: string, column: Column, count: number): VNode {
    const tone = column === 'failed' ? 'bad' : '';
    return (
      <td key={column}>
        <button
          type="button"
          class={count === 0 ? 'idle' : tone}
          aria-label={`${field}: ${count} ${column}`}
          aria-pressed={chosen?.field === field && chosen.column === column}
          onClick={() => onChoose({ field, column })}
        >
          {count.toLocaleString('en')}
        </button>
      </td>
    );
  }

  return (
    <div class="scroll counts">
      <table>
        <thead>
          <tr>
            <th>Field</th>
            {COLUMNS.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {fields.map((counts) => (
            <tr key={nameOf(counts)}>
              <td title={nameOf(counts)}>{nameOf(counts)}</td>
              {COLUMNS.map((column) => cell(nameOf(counts), column, counts[column]))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
