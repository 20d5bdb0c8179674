package workloads_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/outrigger-project/outrigger/core"
	"github.com/outrigger-project/outrigger/core/coretest"
	"github.com/outrigger-project/outrigger/installers"
	"github.com/outrigger-project/outrigger/installers/workloads"
)

// A pod gets Kubernetes' defaults, and stays Pending until an agent reports on it.
func Example() {
	srv, err := coretest.New(core.Config{Installers: []installers.APIInstaller{workloads.New(workloads.Config{})}})
	if err != nil {
		log.Panic(err)
	}
	defer srv.Close()

	pods := installers.ClientFor[corev1.Pod](srv.Client(), "v1", "pods").In("default")
	pod, err := pods.Create(context.Background(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/web:1"}}},
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(pod.Spec.RestartPolicy, pod.Spec.Containers[0].ImagePullPolicy, pod.Status.Phase)
	// Output: Always IfNotPresent Pending
}

// A kind of your own can hold a pod template to the rules of a Deployment's.
func ExampleValidatePodTemplate() {
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
	workloads.DefaultPodTemplate(template)
	fmt.Println(workloads.ValidatePodTemplate(template, field.NewPath("spec", "template")).ToAggregate())
	// Output: spec.template.spec.containers[0].image: Required value
}
