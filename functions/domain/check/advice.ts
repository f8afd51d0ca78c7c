import { KEEP_REASON_ANNOTATION, KEEP_UNTIL_ANNOTATION } from "../kubernetes/token-secret.ts";

/** What a finding and the guard's refusal both say. `date` describes the dates that are accepted. */
export function whatToUseInstead(date: string): string {
  return [
    "In a pod, use a projected serviceAccountToken volume.",
    "Outside the cluster, use an IAM role with an EKS access entry, or a short-lived token from kubectl create token.",
    `If nothing else will do, annotate the Secret with ${KEEP_UNTIL_ANNOTATION} (${date}) and ${KEEP_REASON_ANNOTATION} (why it is needed).`,
  ].join(" ");
}

const INSTEAD = [
  whatToUseInstead("a date, as YYYY-MM-DD"),
  "The guard (token-reaper rbac --guard) refuses a new token Secret without them.",
  "A token that Helm, Terraform or GitOps applies can be deleted only in its source, which is why its notice calls it managed.",
].join(" ");

export const ADVICE = {
  unjustified: INSTEAD,
  open: `Where a template leaves the answer open, check its output, as in helm template CHART | token-reaper check -, and leave the template out with --exclude. ${INSTEAD}`,
  value:
    "Removing it from the file leaves it in Git's history. Run token-reaper identify on the file, which says whether it works and how to end it. Give its client a projected token or an IAM role instead.",
};
