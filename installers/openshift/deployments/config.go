package deployments

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type deploymentConfig struct {
	_                 struct{} `doc:"A pod template, and when to roll it out. Each version is recorded as a ReplicationController."`
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   configSpec   `json:"spec"`
	Status configStatus `json:"status" default:"{}"`
}

type configSpec struct {
	Replicas             int32                  `json:"replicas" default:"0" min:"0" doc:"How many pods are wanted."`
	Selector             map[string]string      `json:"selector,omitempty" doc:"The labels of its pods. The default is those of the template."`
	Template             corev1.PodTemplateSpec `json:"template"`
	Strategy             strategy               `json:"strategy,omitzero"`
	Triggers             []trigger              `json:"triggers,omitzero" doc:"What starts a rollout. The default is one ConfigChange; an empty list means nothing does."`
	Paused               bool                   `json:"paused,omitempty" doc:"Holds back new rollouts."`
	Test                 bool                   `json:"test,omitempty" doc:"Wants pods only during a rollout, which then waits for an executor."`
	MinReadySeconds      int32                  `json:"minReadySeconds,omitempty" min:"0" doc:"How long a pod must be ready before it is available."`
	RevisionHistoryLimit *int32                 `json:"revisionHistoryLimit,omitempty" min:"0" doc:"How many old versions are kept. The default is 10."`
}

// The types of strategy.
const (
	rolling  = "Rolling"
	recreate = "Recreate"
	custom   = "Custom"
)

type strategy struct {
	_                     struct{}                    `doc:"How pods are replaced. A rollout with hooks or a custom step waits for an executor."`
	Type                  string                      `json:"type,omitempty" enum:"Rolling,Recreate,Custom"`
	RollingParams         *rollingParams              `json:"rollingParams,omitempty"`
	RecreateParams        *recreateParams             `json:"recreateParams,omitempty"`
	CustomParams          *customParams               `json:"customParams,omitempty"`
	Resources             corev1.ResourceRequirements `json:"resources,omitzero" doc:"For an executor's own pods, as are the labels and annotations."`
	Labels                map[string]string           `json:"labels,omitempty"`
	Annotations           map[string]string           `json:"annotations,omitempty"`
	ActiveDeadlineSeconds *int64                      `json:"activeDeadlineSeconds,omitempty" min:"1" max:"2147483647" doc:"When an unfinished rollout fails. The default is six hours."`
}

type rollingParams struct {
	UpdatePeriodSeconds *int64              `json:"updatePeriodSeconds,omitempty" min:"1"`
	IntervalSeconds     *int64              `json:"intervalSeconds,omitempty" min:"1"`
	TimeoutSeconds      *int64              `json:"timeoutSeconds,omitempty" min:"1"`
	MaxUnavailable      *intstr.IntOrString `json:"maxUnavailable,omitempty" doc:"A number of pods, or a percentage."`
	MaxSurge            *intstr.IntOrString `json:"maxSurge,omitempty" doc:"A number of pods, or a percentage."`
	Pre                 *hook               `json:"pre,omitempty"`
	Post                *hook               `json:"post,omitempty"`
}

type recreateParams struct {
	TimeoutSeconds *int64 `json:"timeoutSeconds,omitempty" min:"1"`
	Pre            *hook  `json:"pre,omitempty"`
	Mid            *hook  `json:"mid,omitempty"`
	Post           *hook  `json:"post,omitempty"`
}

type customParams struct {
	Image       string          `json:"image,omitempty"`
	Environment []corev1.EnvVar `json:"environment,omitempty"`
	Command     []string        `json:"command,omitempty"`
}

type hook struct {
	FailurePolicy string     `json:"failurePolicy" enum:"Abort,Retry,Ignore"`
	ExecNewPod    *podHook   `json:"execNewPod,omitempty"`
	TagImages     []imageTag `json:"tagImages,omitempty"`
}

type podHook struct {
	Command       []string        `json:"command" minItems:"1"`
	Env           []corev1.EnvVar `json:"env,omitempty"`
	ContainerName string          `json:"containerName" minLength:"1"`
	Volumes       []string        `json:"volumes,omitempty"`
}

type imageTag struct {
	ContainerName string                 `json:"containerName,omitempty"`
	To            corev1.ObjectReference `json:"to"`
}

// The types of trigger, and of cause.
const (
	configChange = "ConfigChange"
	imageChange  = "ImageChange"
	manual       = "Manual"
)

type trigger struct {
	Type  string        `json:"type" enum:"ConfigChange,ImageChange"`
	Image *imageTrigger `json:"imageChangeParams,omitempty"`
}

type imageTrigger struct {
	Automatic          bool                   `json:"automatic,omitempty" doc:"Rolls out when the tag moves. Otherwise the tag is read only when a rollout is asked for."`
	ContainerNames     []string               `json:"containerNames" minItems:"1" doc:"The containers that get the image."`
	From               corev1.ObjectReference `json:"from" doc:"An ImageStreamTag."`
	LastTriggeredImage string                 `json:"lastTriggeredImage,omitempty" doc:"What the tag named when it was last read."`
}

type configStatus struct {
	LatestVersion       int64       `json:"latestVersion" default:"0" min:"0" doc:"The number of the last rollout. An update of the config may raise it by one."`
	ObservedGeneration  int64       `json:"observedGeneration" default:"0" min:"0"`
	Replicas            int32       `json:"replicas" default:"0" min:"0" doc:"The pods that an agent has reported, as are the other counts."`
	UpdatedReplicas     int32       `json:"updatedReplicas" default:"0" min:"0"`
	AvailableReplicas   int32       `json:"availableReplicas" default:"0" min:"0"`
	UnavailableReplicas int32       `json:"unavailableReplicas" default:"0" min:"0"`
	ReadyReplicas       int32       `json:"readyReplicas,omitempty" min:"0"`
	Details             *details    `json:"details,omitempty" doc:"What started the last rollout."`
	Conditions          []condition `json:"conditions,omitempty" patchStrategy:"merge" patchMergeKey:"type"`
}

type details struct {
	Message string  `json:"message,omitempty"`
	Causes  []cause `json:"causes,omitempty"`
}

type cause struct {
	Type  string      `json:"type"`
	Image *imageCause `json:"imageTrigger,omitempty"`
}

type imageCause struct {
	From corev1.ObjectReference `json:"from"`
}

type condition struct {
	Type               string                 `json:"type"`
	Status             corev1.ConditionStatus `json:"status"`
	LastUpdateTime     metav1.Time            `json:"lastUpdateTime,omitzero"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime,omitzero"`
	Reason             string                 `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
}
