import { readFileSync, writeFileSync } from 'node:fs';

const path = 'CHANGELOG.md';

/** The text below the heading `## TITLE`, if there is one. */
export function sectionOf(title) {
  const sections = readFileSync(path, 'utf8').replaceAll('\r\n', '\n').split(/^## /m).slice(1);
  return sections
    .find((section) => section.startsWith(`${title}\n`))
    ?.slice(title.length)
    .trim();
}

export function nameUnreleased(version) {
  writeFileSync(path, readFileSync(path, 'utf8').replace(/^## Unreleased$/m, `## ${version}`));
}
