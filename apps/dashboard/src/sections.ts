import type { FunctionComponent } from 'preact';
import { ArchiveList } from './archive/list.tsx';
import { CertificateList } from './certificates/list.tsx';
import { CronList } from './cron/list.tsx';
import { CronView } from './cron/view.tsx';
import { LockList } from './locks/list.tsx';
import { ReleaseList } from './releases/list.tsx';
import { ReleaseView } from './releases/view.tsx';
import type { Route } from './route.ts';
import { TemplateList } from './templates/list.tsx';
import { SubmitView } from './templates/submit.tsx';
import { WorkflowView } from './workflow/view.tsx';
import { WorkflowList } from './workflow-list/list.tsx';

export interface Section {
  /** The first part of its addresses. */
  readonly path: string;
  readonly title: string;
  /** At `#/PATH/NAMESPACE`. */
  readonly List: FunctionComponent<{ route: Route }>;
  /** At `#/PATH/NAMESPACE/NAME`. */
  readonly One?: FunctionComponent<{ route: Route }>;
}

/** In the order of the navigation. */
export const sections: readonly Section[] = [
  { path: 'workflows', title: 'Workflows', List: WorkflowList, One: WorkflowView },
  { path: 'templates', title: 'Templates', List: TemplateList, One: SubmitView },
  { path: 'cron-workflows', title: 'Cron', List: CronList, One: CronView },
  { path: 'locks', title: 'Locks', List: LockList },
  { path: 'archive', title: 'Archive', List: ArchiveList },
  { path: 'releases', title: 'Releases', List: ReleaseList, One: ReleaseView },
  { path: 'certificates', title: 'Certificates', List: CertificateList },
];
