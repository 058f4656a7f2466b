const powers: Readonly<Record<string, number>> = {
  n: -3,
  u: -2,
  m: -1,
  '': 0,
  k: 1,
  K: 1,
  M: 2,
  G: 3,
  T: 4,
  P: 5,
  E: 6,
};

/** The number that a Kubernetes quantity such as `100m` or `1Gi` stands for, to 12 digits. NaN for any other text. */
export function quantityOf(text: string): number {
  const [, digits = 'NaN', prefix = '', binary] =
    /^([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?:([numkKMGTPE])(i)?)?$/.exec(text) ?? [];
  return Number((Number(digits) * (binary ? 1024 : 1000) ** (powers[prefix] ?? NaN)).toPrecision(12));
}
