import { helmMajors } from '../../harness/helm.ts';
import { operations, victims } from './faults.ts';
import { tools, type TrialOutcome } from './trial.ts';

export function describeOutcome({ fault, tool, reran, problems }: TrialOutcome): string {
  const injected = `${fault.victim} killed at ${Math.floor(fault.moment * 100)}% of the ${fault.span}`;
  const verdict =
    problems.length > 0 ? `WRONG: ${problems.join('; ')}` : reran ? 'right after a rerun' : 'right';
  return `Fault ${fault.index}, ${fault.operation} on Helm ${fault.helm}, ${injected}, ${tool}: ${verdict}`;
}

/** A table in Markdown, with a row for each kind of fault and one for all. */
export function resultsTable(outcomes: readonly TrialOutcome[]): string {
  const row = (labels: readonly string[], group: readonly TrialOutcome[]): (string | number)[] => [
    ...labels,
    group.length / tools.length,
    ...tools.flatMap((tool) => {
      const own = group.filter((outcome) => outcome.tool === tool);
      const right = own.filter(({ problems }) => problems.length === 0);
      return [
        right.length,
        right.filter(({ reran }) => !reran).length,
        own.filter(({ leftUnfinished }) => leftUnfinished).length,
      ];
    }),
  ];
  const heading = [
    'Operation',
    'Killed',
    'Helm',
    'Faults',
    ...tools.flatMap((tool) => [`${tool}: right`, 'with no rerun', 'cut mid-write']),
  ];
  const rows = operations.flatMap((operation) =>
    victims.flatMap((victim) => {
      const group = outcomes.filter(({ fault }) => fault.operation === operation && fault.victim === victim);
      const on = (helm: number): TrialOutcome[] => group.filter(({ fault }) => fault.helm === helm);
      return helmMajors.map((helm) => row([operation, victim, String(helm)], on(helm)));
    }),
  );
  return [heading, heading.map(() => '---'), ...rows, row(['both', 'all', 'both'], outcomes)]
    .map((cells) => `| ${cells.join(' | ')} |\n`)
    .join('');
}
