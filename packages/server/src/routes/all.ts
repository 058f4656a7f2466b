import type { Route } from '../route.ts';
import { actionRoutes } from './actions.ts';
import { infoRoutes } from './info.ts';
import { logRoutes } from './logs.ts';
import { readingRoutes } from './reading.ts';
import { releaseRoutes } from './releases.ts';
import { submissionRoutes } from './submission.ts';
import { templateRoutes } from './templates.ts';
import { waitRoutes } from './waits.ts';

export const routes: readonly Route[] = [
  ...submissionRoutes,
  ...readingRoutes,
  ...actionRoutes,
  ...logRoutes,
  ...templateRoutes,
  ...infoRoutes,
  ...waitRoutes,
  ...releaseRoutes,
];
