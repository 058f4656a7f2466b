/** The time zone database's abbreviations, by the long names that `Intl` gives. It writes other zones as offsets. */
const irregular = new Map(
  Object.entries({
    'Alaska Daylight Time': 'AKDT',
    'Alaska Standard Time': 'AKST',
    'American Samoa Standard Time': 'SST',
    'Central European Standard Time': 'CET',
    'Central Indonesia Time': 'WITA',
    'Chamorro Standard Time': 'ChST',
    'Coordinated Universal Time': 'UTC',
    'Eastern European Standard Time': 'EET',
    'Eastern Indonesia Time': 'WIT',
    'Hong Kong Standard Time': 'HKT',
    'Mexican Pacific Standard Time': 'MST',
    'Moscow Standard Time': 'MSK',
    'Pakistan Standard Time': 'PKT',
    'Taiwan Standard Time': 'CST',
    'Western European Standard Time': 'WET',
    'Western Indonesia Time': 'WIB',
    'Yukon Time': 'MST',
  }),
);

/** The names whose abbreviation is their initials. */
const regular =
  /^((Atlantic|Australian \w+|British|Central|China|Cuba|Eastern|Hawaii-Aleutian|India|Irish|Israel|Japan|Korean|Mountain|New Zealand|Newfoundland|Pacific|Philippine|South Africa|\w+ European) (Standard|Daylight|Summer)|\w+ Africa|Greenwich Mean) Time$/;

export function abbreviationOf(longName: string): string | undefined {
  return (
    irregular.get(longName) ?? (regular.test(longName) ? longName.replace(/(\S)\S* ?/g, '$1') : undefined)
  );
}
