package workloads

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// fill gives an unset value its default.
func fill[T comparable](value *T, fallback T) {
	var unset T
	if *value == unset {
		*value = fallback
	}
}

// fillPointer is fill for a field whose zero is a value of its own.
func fillPointer[T any](value **T, fallback T) {
	if *value == nil {
		*value = &fallback
	}
}

// roundUp rounds amounts to thousandths.
func roundUp(lists ...corev1.ResourceList) {
	for _, amounts := range lists {
		for name, amount := range amounts {
			amount.RoundUp(resource.Milli)
			amounts[name] = amount
		}
	}
}

// inherit gives amounts those of from that it lacks.
func inherit(amounts *corev1.ResourceList, from corev1.ResourceList) {
	for name, amount := range from {
		if _, ok := (*amounts)[name]; ok {
			continue
		}
		if *amounts == nil {
			*amounts = corev1.ResourceList{}
		}
		(*amounts)[name] = amount.DeepCopy()
	}
}
