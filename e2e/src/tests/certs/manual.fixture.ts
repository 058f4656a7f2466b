import { codeIn } from '../docs/page.fixture.ts';

/** The commands of a page of the manual, without `belay certs`, their plan and their comments. */
export function commandsIn(page: string) {
  const lines = codeIn(`docs/${page}`, 'sh').trim().split('\n');
  return lines.map((line) => line.replace(/^belay certs | --plan \S+| +#.*/g, ''));
}
