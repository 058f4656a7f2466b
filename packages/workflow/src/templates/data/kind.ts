import * as z from 'zod/mini';
import { fillLocation } from '../../artifacts/location.ts';
import { artifact } from '../../artifacts/schema.ts';
import { checkLocation } from '../../check/artifacts.ts';
import { extend } from '../../check/known-variables.ts';
import type { TemplateKind, TemplateWith } from '../kind.ts';

const stepSchema = z.object({
  kind: z.literal('data'),
  /** The folder whose keys are listed. */
  source: artifact,
  /** Each is given the value of the one before as `data`. */
  expressions: z.array(z.string()),
});

export type DataStep = z.infer<typeof stepSchema>;

export const dataKind: TemplateKind<TemplateWith<'data'>, DataStep> = {
  label: 'data',
  nodeType: 'Pod',
  hasResult: true,
  outputSources: [],
  stepSchema,

  check(template, { data: { source, transformation } }) {
    const field = template.at('data', 'source', 'artifactPaths');
    const { s3, oss, gcs, azure } = source.artifactPaths;
    checkLocation(field, source.artifactPaths);
    if (!(s3 ?? oss ?? gcs ?? azure)) field.error('needs a store that can be listed: s3, oss, gcs or azure');
    const known = extend(template.known, ['data']);
    for (const [at, { expression }] of template.at('data', 'transformation').items(transformation))
      at.at('expression').knowing(known).checkExpression(expression);
  },

  stepOf: ({ data: { source, transformation = [] } }, { fill, locate }) => ({
    kind: 'data',
    source: locate({
      name: source.artifactPaths.name || 'data',
      ...fillLocation(source.artifactPaths, fill),
    }),
    expressions: transformation.map(({ expression }) => fill(expression)),
  }),
};
