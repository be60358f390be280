import type { JSX } from 'preact';
import type { FileFault, RubricSummary } from '../../queries/views.js';
import { useResource } from '../api.js';
import { Mark } from '../parts/icon.js';
import { Empty, Hash, Loaded } from '../parts/text.js';
import { useTitle } from '../route.js';
import { type Look, RESULT_LOOKS, rubricName, STATUS_LOOKS } from '../words.js';

export const EDITED: Look = { tone: 'warn', icon: 'pencil', label: 'An edit waits for an owner' };

export function lookOfFault({ problem }: FileFault): Look {
  return { ...RESULT_LOOKS.FAIL, label: problem === null ? 'Its file is gone' : 'Its file is broken' };
}

function lookOfRubric({ isEdited, faults: [fault] }: RubricSummary): Look {
  if (isEdited) return EDITED;
  return fault ? lookOfFault(fault) : STATUS_LOOKS.approved;
}

export function RubricRows({ rubrics }: { rubrics: RubricSummary[] }): JSX.Element {
  return (
    <ul class="rows card">
      {rubrics.map((rubric) => {
        const look = lookOfRubric(rubric);
        return (
          <li key={rubric.id}>
            <a class="row" href={`#/rubrics/${rubric.id}`} data-row>
              <Mark {...look} />
              <span class="what">
                <b>{rubricName(rubric)}</b>
                <small>{rubric.paths.join(', ')}</small>
              </span>
              <span class={`state ${look === STATUS_LOOKS.approved ? 'muted' : look.tone}`}>{look.label}</span>
              <span class="figure wide">{!rubric.isEdited && <Hash of={rubric.version} />}</span>
            </a>
          </li>
        );
      })}
    </ul>
  );
}

export function RubricsPage(): JSX.Element {
  useTitle('Rubrics');
  const none = (
    <Empty title="No rubrics yet">
      A rubric file appears here at its first use. <code>countersign init</code> writes one for a repository.
    </Empty>
  );
  return (
    <div class="stack">
      <h1>Rubrics</h1>
      <Loaded resource={useResource<RubricSummary[]>('/api/rubrics', { live: true })}>
        {(rubrics) => (rubrics.length > 0 ? <RubricRows rubrics={rubrics} /> : none)}
      </Loaded>
    </div>
  );
}
