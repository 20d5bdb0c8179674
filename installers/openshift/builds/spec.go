package builds

import (
	corev1 "k8s.io/api/core/v1"
)

// commonSpec is what a build copies from its config.
type commonSpec struct {
	ServiceAccount            string                      `json:"serviceAccount,omitempty" doc:"Whose rights the build has. The default is builder."`
	Source                    source                      `json:"source,omitzero"`
	Revision                  *revision                   `json:"revision,omitempty"`
	Strategy                  strategy                    `json:"strategy"`
	Output                    output                      `json:"output,omitzero"`
	Resources                 corev1.ResourceRequirements `json:"resources,omitzero"`
	PostCommit                postCommit                  `json:"postCommit,omitzero"`
	CompletionDeadlineSeconds *int64                      `json:"completionDeadlineSeconds,omitempty" min:"1" max:"2147483647" doc:"How long the build may take from its claim."`
	NodeSelector              map[string]string           `json:"nodeSelector,omitzero"`
	MountTrustedCA            *bool                       `json:"mountTrustedCA,omitempty"`
}

type source struct {
	Type         string                       `json:"type,omitempty" enum:"Git,Dockerfile,Binary,Image,None"`
	Binary       *binarySource                `json:"binary,omitempty"`
	Dockerfile   *string                      `json:"dockerfile,omitempty" maxLength:"60000"`
	Git          *gitSource                   `json:"git,omitempty"`
	Images       []imageSource                `json:"images,omitempty"`
	ContextDir   string                       `json:"contextDir,omitempty" doc:"The folder of the source to build in."`
	SourceSecret *corev1.LocalObjectReference `json:"sourceSecret,omitempty"`
	Secrets      []secretSource               `json:"secrets,omitempty"`
	ConfigMaps   []configMapSource            `json:"configMaps,omitempty"`
}

type binarySource struct {
	AsFile string `json:"asFile,omitempty"`
}

type gitSource struct {
	URI        string  `json:"uri" minLength:"1"`
	Ref        string  `json:"ref,omitempty" doc:"A branch, a tag or a commit."`
	HTTPProxy  *string `json:"httpProxy,omitempty"`
	HTTPSProxy *string `json:"httpsProxy,omitempty"`
	NoProxy    *string `json:"noProxy,omitempty"`
}

type imageSource struct {
	From       corev1.ObjectReference       `json:"from"`
	As         []string                     `json:"as,omitempty"`
	Paths      []imagePath                  `json:"paths,omitempty"`
	PullSecret *corev1.LocalObjectReference `json:"pullSecret,omitempty"`
}

type imagePath struct {
	SourcePath     string `json:"sourcePath"`
	DestinationDir string `json:"destinationDir"`
}

type secretSource struct {
	Secret         corev1.LocalObjectReference `json:"secret"`
	DestinationDir string                      `json:"destinationDir,omitempty"`
}

type configMapSource struct {
	ConfigMap      corev1.LocalObjectReference `json:"configMap"`
	DestinationDir string                      `json:"destinationDir,omitempty"`
}

type revision struct {
	Type string  `json:"type,omitempty"`
	Git  *commit `json:"git,omitempty"`
}

type commit struct {
	Commit    string `json:"commit,omitempty"`
	Author    person `json:"author,omitzero"`
	Committer person `json:"committer,omitzero"`
	Message   string `json:"message,omitempty"`
}

type person struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
}

type strategy struct {
	_        struct{}          `doc:"How an executor is to build. It has exactly one of the four strategies."`
	Type     string            `json:"type,omitempty"`
	Docker   *dockerStrategy   `json:"dockerStrategy,omitempty"`
	Source   *sourceStrategy   `json:"sourceStrategy,omitempty"`
	Custom   *customStrategy   `json:"customStrategy,omitempty"`
	Pipeline *pipelineStrategy `json:"jenkinsPipelineStrategy,omitempty"`
}

// baseImage is common to the strategies that start from an image.
type baseImage struct {
	From       *corev1.ObjectReference      `json:"from,omitempty" doc:"The image to build with. Its kind is ImageStreamTag by default."`
	PullSecret *corev1.LocalObjectReference `json:"pullSecret,omitempty"`
	Env        []corev1.EnvVar              `json:"env,omitempty"`
	ForcePull  bool                         `json:"forcePull,omitempty"`
}

type dockerStrategy struct {
	baseImage
	NoCache                 bool            `json:"noCache,omitempty"`
	DockerfilePath          string          `json:"dockerfilePath,omitempty"`
	BuildArgs               []corev1.EnvVar `json:"buildArgs,omitempty"`
	ImageOptimizationPolicy string          `json:"imageOptimizationPolicy,omitempty"`
	Volumes                 []volume        `json:"volumes,omitempty" patchStrategy:"merge" patchMergeKey:"name"`
}

type sourceStrategy struct {
	baseImage
	Scripts     string   `json:"scripts,omitempty"`
	Incremental *bool    `json:"incremental,omitempty"`
	Volumes     []volume `json:"volumes,omitempty" patchStrategy:"merge" patchMergeKey:"name"`
}

type customStrategy struct {
	baseImage
	ExposeDockerSocket bool          `json:"exposeDockerSocket,omitempty"`
	Secrets            []secretMount `json:"secrets,omitempty"`
	BuildAPIVersion    string        `json:"buildAPIVersion,omitempty"`
}

type pipelineStrategy struct {
	JenkinsfilePath string          `json:"jenkinsfilePath,omitempty"`
	Jenkinsfile     string          `json:"jenkinsfile,omitempty"`
	Env             []corev1.EnvVar `json:"env,omitempty"`
}

type secretMount struct {
	SecretSource corev1.LocalObjectReference `json:"secretSource"`
	MountPath    string                      `json:"mountPath"`
}

type volume struct {
	Name   string `json:"name"`
	Source struct {
		Type      string                        `json:"type" enum:"Secret,ConfigMap,CSI"`
		Secret    *corev1.SecretVolumeSource    `json:"secret,omitempty"`
		ConfigMap *corev1.ConfigMapVolumeSource `json:"configMap,omitempty"`
		CSI       *corev1.CSIVolumeSource       `json:"csi,omitempty"`
	} `json:"source"`
	Mounts []struct {
		DestinationPath string `json:"destinationPath"`
	} `json:"mounts,omitempty" patchStrategy:"merge" patchMergeKey:"destinationPath"`
}

type output struct {
	To          *corev1.ObjectReference      `json:"to,omitempty" doc:"An ImageStreamTag or a DockerImage."`
	PushSecret  *corev1.LocalObjectReference `json:"pushSecret,omitempty"`
	ImageLabels []imageLabel                 `json:"imageLabels,omitempty"`
}

type imageLabel struct {
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
}

type postCommit struct {
	_       struct{} `doc:"What to run once the source is built. The build fails if it does."`
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Script  string   `json:"script,omitempty" doc:"A shell script, in the place of command."`
}

// kinds returns the types of the strategies that are set.
func (s *strategy) kinds() (set []string) {
	add := func(kind string, present bool) {
		if present {
			set = append(set, kind)
		}
	}
	add("Docker", s.Docker != nil)
	add("Source", s.Source != nil)
	add("Custom", s.Custom != nil)
	add("JenkinsPipeline", s.Pipeline != nil)
	return set
}

// base returns the strategy's image and its field's name, or nil.
func (s *strategy) base() (*baseImage, string) {
	switch {
	case s.Docker != nil:
		return &s.Docker.baseImage, "dockerStrategy"
	case s.Source != nil:
		return &s.Source.baseImage, "sourceStrategy"
	case s.Custom != nil:
		return &s.Custom.baseImage, "customStrategy"
	}
	return nil, ""
}

// from returns the image that the strategy starts from, or nil.
func (s *strategy) from() *corev1.ObjectReference {
	if base, _ := s.base(); base != nil {
		return base.From
	}
	return nil
}

// env returns the variables of a strategy that is valid, and its field's name.
func (s *strategy) env() (*[]corev1.EnvVar, string) {
	if base, name := s.base(); base != nil {
		return &base.Env, name
	}
	return &s.Pipeline.Env, "jenkinsPipelineStrategy"
}

// inputs returns the references to the images that a build reads.
func (s *commonSpec) inputs() (refs []*corev1.ObjectReference) {
	if from := s.Strategy.from(); from != nil {
		refs = append(refs, from)
	}
	for i := range s.Source.Images {
		refs = append(refs, &s.Source.Images[i].From)
	}
	return refs
}
