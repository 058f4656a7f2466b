// A remedy is prose with command lines in it. Their words are quoted as a shell needs them.

const word = String.raw`(?:'[^']*'|\\'|[\w@%+=/-]|[.,:](?! |$))+`;
const command = new RegExp(
  String.raw`(?<=: | with )((?:[A-Z_]+=${word} )*(?:belay|helm|kubectl|flux)(?: (?:${word}|>|&&))+)[.,;]? ?`,
);

export interface RemedyPart {
  readonly text: string;
  readonly isCommand: boolean;
}

export function partsOf(remedy: string): RemedyPart[] {
  return remedy
    .split(command)
    .map((text, index) => ({ text, isCommand: index % 2 === 1 }))
    .filter(({ text }) => text !== '');
}

/** Only the user knows where a release's chart and values are, so a command has this word in their place. */
export const chartPlaceholder = /(?<=\bbelay upgrade \S+ )CHART\b/;
